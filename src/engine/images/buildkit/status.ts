import { decode } from "./messages.ts";

/** Turns one build's status messages into text. BuildKit repeats a step at each change, and it is named once. */
export function statusReader(): (base64: string) => string {
  const named = new Set<string>();
  return (base64) => {
    const { steps, transfers, outputs } = decode("Status", Buffer.from(base64, "base64"));
    let text = "";
    for (const { id, name, started } of steps) {
      if (!started || named.has(id)) continue;
      named.add(id);
      text += `${name}\n`;
    }
    for (const { id, current, total } of transfers) {
      if (total > 0) text += `${Math.floor((100 * current) / total)}% of ${id}\n`;
    }
    return text + outputs.map((output) => output.text).join("");
  };
}
