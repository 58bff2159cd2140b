import { printableLine } from "../core/text.ts";
import type { Output } from "./output.ts";
import { wrap } from "./spans.ts";
import { table } from "./table.ts";

const [NARROWEST, WIDEST] = [30, 100];

/** Lines that fit a terminal after `indent` columns. In a pipe they stay whole. */
export function wrapped(out: Output, text: string, indent = 0): string[] {
  const room = (process.stdout.columns || WIDEST) - indent;
  return out.isTerminal ? wrap(text, Math.max(NARROWEST, Math.min(WIDEST, room))) : text.split("\n");
}

/** Labels with their text beside them, which wraps within its own column. */
export function factLines(out: Output, facts: readonly (readonly string[])[], indent = ""): string[] {
  const labelWidth = Math.max(...facts.map(([label = ""]) => label.length)) + indent.length + 2;
  return table(
    facts.flatMap(([label = "", text = ""]) =>
      wrapped(out, printableLine(text), labelWidth).map((part, row) => [
        indent + out.paint("dim", row === 0 ? label : ""),
        part,
      ]),
    ),
  );
}
