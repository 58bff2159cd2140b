import { stripVTControlCharacters } from "node:util";
import stringWidth from "string-width";
import type { Output } from "./output.ts";

const widthOf = (cell: string) => stringWidth(stripVTControlCharacters(cell));

/** Lines of aligned columns. Cells may be painted, and hold wide characters. */
export function table(rows: readonly (readonly string[])[]): string[] {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, widthOf(cell));
  }
  return rows.map((row) =>
    row
      .map((cell, column) => cell + " ".repeat((widths[column] ?? 0) - widthOf(cell)))
      .join("  ")
      .trimEnd(),
  );
}

export const headed = (out: Output, heads: string[], rows: string[][]): string[] =>
  table([heads.map((head) => out.paint("dim", head)), ...rows]);
