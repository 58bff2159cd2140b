import type { Diff } from "../work/diff.ts";

const MOST_LINES = 50_000;
const LONGEST_LINE = 500;

/** As much of a patch as is worth holding for a screen. Its last line says so if there is more. */
export async function readPatch(diff: Diff): Promise<string[]> {
  const lines: string[] = [];
  for await (const line of diff.lines({ patch: true })) {
    if (lines.length === MOST_LINES) return [...lines, "\\ Cut here. For all of it: omh s diff -p"];
    // A slice would keep all of a long line in memory.
    lines.push(line.length > LONGEST_LINE ? `${Buffer.from(line.slice(0, LONGEST_LINE))}…` : line);
  }
  return lines;
}
