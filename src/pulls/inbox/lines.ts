import { proseIn } from "./prose.ts";

/** A line of prose whose first word is `/omh` or a mention. */
export interface Line {
  /** That word, in lower case. */
  address: string;
  /** The rest, as written. */
  text: string;
  /** The same length as `text`, with code spans and HTML blanked. */
  prose: string;
  /** The lines after it, up to the next one that is addressed. */
  below: string;
}

const ADDRESSED = /^( {0,3})(\/omh|@\S+)(?=\s|$)/i;

function linesOf(body: string): string[] {
  return body.replace(/^\ufeff/, "").split(/\r\n?|\n/);
}

export function addressedLines(body: string): Line[] {
  const lines = linesOf(body);
  const isProse = proseIn(lines.join("\n"));
  let next = 0;
  const found: Line[] = [];
  for (const line of lines) {
    const start = next;
    next += line.length + 1;
    const [opening, indent = "", address = ""] = ADDRESSED.exec(line) ?? [];
    const above = found.at(-1);
    if (opening && isProse[start + indent.length]) {
      const text = line.slice(opening.length);
      const prose = text.replace(/\S/g, (letter, at) =>
        isProse[start + opening.length + at] ? letter : " ",
      );
      found.push({ address: address.toLowerCase(), text, prose, below: "" });
    } else if (above) above.below += `\n${line}`;
  }
  return found;
}
