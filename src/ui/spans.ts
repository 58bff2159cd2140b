import { styleText } from "node:util";
import stringWidth from "string-width";
import { printableLine } from "../core/text.ts";
import type { Style } from "./output.ts";

/** Any text, trusted or not: `draw` is the only way to the terminal, and it spells out control characters. */
export type Span = string | { text: string; style?: Style | undefined };
export type Line = Span[];

export const styled = (style: Style | undefined, text: string): Span => ({ text, style });
export const dim = (text: string): Span => styled("dim", text);

const ASCII = /^[ -~]*$/;
/** Common here, and one column wide, so they spare a line the slow measure. */
const NARROW = /^[ -~─·…↑↓←→▏│└]*$/;
let segmenter: Intl.Segmenter | undefined;

const safe = (text: string) => (ASCII.test(text) ? text : printableLine(text.replaceAll("\t", "    ")));
const partsOf = (span: Span) => (typeof span === "string" ? { text: span, style: undefined } : span);

const MOST_MEASURED = 5000;
const measured = new Map<string, number>();

/** Every frame measures much the same text, and wide characters are slow to measure. */
function columnsOf(text: string): number {
  if (NARROW.test(text)) return text.length;
  if (measured.size > MOST_MEASURED) measured.clear();
  const columns = measured.get(text) ?? stringWidth(text);
  measured.set(text, columns);
  return columns;
}

export const widthOf = (line: Line): number =>
  line.reduce((sum, span) => sum + columnsOf(safe(partsOf(span).text)), 0);

/** The longest start of safe text that fits. */
function head(text: string, width: number): string {
  if (NARROW.test(text)) return text.slice(0, width);
  segmenter ??= new Intl.Segmenter();
  let used = 0;
  for (const { segment, index } of segmenter.segment(text)) {
    used += columnsOf(segment);
    if (used > width) return text.slice(0, index);
  }
  return text;
}

/** Cuts a line that is too wide, and marks the cut. */
export function cut(line: Line, width: number): Line {
  if (widthOf(line) <= width) return line;
  const kept: Line = [];
  for (const span of line) {
    const [{ text, style }, room] = [partsOf(span), Math.max(0, width - 1 - widthOf(kept))];
    const start = head(safe(text), room);
    kept.push({ text: start, style });
    if (start !== safe(text)) break;
  }
  return width > 0 ? [...kept, "…"] : [];
}

/** Exactly `width` columns. */
export function fit(line: Line, width: number, align: "left" | "right" = "left"): Line {
  const kept = cut(line, width);
  const padding = " ".repeat(Math.max(0, width - widthOf(kept)));
  return align === "left" ? [...kept, padding] : [padding, ...kept];
}

/** Breaks text into lines, at spaces where it can. */
export function wrap(text: string, width: number): string[] {
  return text.split(/\r?\n/).flatMap((paragraph) => {
    const lines: string[] = [];
    let rest = safe(paragraph);
    for (let start = head(rest, width); start && start !== rest; start = head(rest, width)) {
      const space = rest.lastIndexOf(" ", start.length);
      lines.push(space > 0 ? rest.slice(0, space) : start);
      rest = rest.slice(space > 0 ? space + 1 : start.length);
    }
    return [...lines, rest];
  });
}

/** Wrapped text in one style. Empty text has no lines. */
export const paragraphs = (text: string, width: number, style?: Style): Line[] =>
  text ? wrap(text, width).map((line) => [styled(style, line)]) : [];

const GAP = "  ";

/** Rows of cells in aligned columns. The widest columns are cut until a row takes no more than `most`. */
export function aligned(rows: Line[][], most = Number.POSITIVE_INFINITY): Line[] {
  const widths: number[] = [];
  for (const row of rows)
    for (const [at, cell] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, widthOf(cell));
  for (
    let over = widths.reduce((sum, width) => sum + GAP.length + width, -GAP.length) - most;
    over > 0;
    over--
  ) {
    const widest = Math.max(...widths);
    widths[widths.indexOf(widest)] = Math.max(0, widest - 1);
  }
  return rows.map((row) =>
    row.flatMap((cell, at) =>
      at === row.length - 1 ? cut(cell, widths[at] ?? 0) : [...fit(cell, widths[at] ?? 0), GAP],
    ),
  );
}

export const plainText = (line: Line): string => line.map((span) => partsOf(span).text).join("");

export function draw(line: Line, color: boolean): string {
  const painted = line.map(partsOf).map(({ text, style }) => {
    return color && style && text ? styleText(style, safe(text), { validateStream: false }) : safe(text);
  });
  return painted.join("");
}

const PATCH_STYLES: Record<string, Style> = { "+": "green", "-": "red", "@": "cyan", "\\": "dim" };

/** A patch with each file's header cut down to its name and whatever is unusual about it. */
export function patchLines(patch: string[]): Line[] {
  let isHeader = false;
  return patch.flatMap((whole): Line[] => {
    const line = whole.replace(/\r$/, "");
    const names = /^diff --git (.*)$/s.exec(line)?.[1];
    isHeader = names !== undefined || (isHeader && !line.startsWith("@@"));
    if (names) return [[styled("bold", /^"?a\/(.*?)"? "?b\/\1"?$/s.exec(names)?.[1] ?? names)]];
    if (!isHeader) return [[styled(PATCH_STYLES[line[0] ?? ""], line)]];
    return /^(index |--- |\+\+\+ |new file mode 100644)/.test(line) ? [] : [[dim(line)]];
  });
}

export function changedLines(
  { added, removed }: { added: number; removed: number },
  show: (count: number) => string = String,
): Line {
  return [styled("green", `+${show(added)}`), " ", styled("red", `-${show(removed)}`)];
}
