/**
 * Which parts of a comment are prose by CommonMark's rules: not code, a quotation or HTML. micromark, markdown-it
 * and commonmark each take many seconds over some comment of 65 kB. This reads each character a bounded number of times.
 */

/** A list item is known by how far its content is indented. */
type Container = number | "quote";

const DEEPEST = 32;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^( {0,3}(?:[-+*]|\d{1,9}[.)]))( +|$)/;
const ITEM_AFTER_TEXT = /^ *(?:[-+*]|1[.)]) +\S/;
const RULE = /^ {0,3}(?:(?:- *){3,}|(?:\* *){3,}|(?:_ *){3,})$/;
const HEADING = /^ {0,3}#{1,6}(?: |$)/;
const UNDERLINE = /^ {0,3}(?:=+|-+) *$/;
const FENCE = /^ {0,3}(`{3,}(?=[^`]*$)|~{3,})/;
const BLANK = /^ *$/;

const TAG = String.raw`<[a-z][a-z\d-]*(?:\s+[a-z_:][\w.:-]*(?:\s*=\s*(?:[^\s"'=<>\x60]+|'[^']*'|"[^"]*"))?)*\s*/?>|</[a-z][a-z\d-]*\s*>`;
const LONE_TAG = new RegExp(`^ {0,3}(?:${TAG}) *$`, "i");
const BLOCK_TAGS =
  `address article aside base basefont blockquote body caption center col colgroup dd details dialog dir
  div dl dt fieldset figcaption figure footer form frame frameset h[1-6] head header hr html iframe legend li link main
  menu menuitem nav noframes ol optgroup option p param search section summary table tbody td tfoot th thead title tr
  track ul`.replace(/\s+/g, "|");
const HTML_BLOCKS: [start: RegExp, end: RegExp][] = [
  [/^ {0,3}<(?:pre|script|style|textarea)(?:[ >]|$)/i, /<\/(?:pre|script|style|textarea)>/i],
  [/^ {0,3}<!--/, /-->/],
  [/^ {0,3}<\?/, /\?>/],
  [/^ {0,3}<!\[CDATA\[/, /\]\]>/],
  [/^ {0,3}<![a-z]/i, />/],
  [new RegExp(`^ {0,3}</?(?:${BLOCK_TAGS})(?:[ >]|/>|$)`, "i"), BLANK],
];

/** An escape, a run of backticks, HTML or a link's definition. Where its end is in doubt, it takes all the rest. */
const INLINE = new RegExp(
  String.raw`\\[^a-z\d\s]|\x60+|${TAG}|<!--.*?(?:-->|$)|<\?.*?(?:\?>|$)|<!\[.*?(?:\]\]>|$)|<![a-z][^>]*|<[a-z][\w+.-]+:[^\s<>]*>|^[-+*\d.) \t]*\[[^\]]*\]:.*`,
  "gis",
);

function withoutTabs(line: string): string {
  return line.replace(/([^\t]*)(\t|$)/g, (_, text, tab) => text + (tab && " ".repeat(4 - (text.length % 4))));
}

/** How many of the open containers a line stays in, and what is left of it inside them. */
function stayIn(containers: Container[], line: string): { depth: number; rest: string } {
  let [depth, rest] = [0, line];
  for (const container of containers) {
    const width = container === "quote" ? QUOTE.exec(rest)?.[0].length : container;
    if (!width || (container !== "quote" && !BLANK.test(rest.slice(0, width)))) break;
    [depth, rest] = [depth + 1, rest.slice(width)];
  }
  return { depth, rest };
}

/** The containers that a line opens, and what is left of it inside them. */
function openIn(line: string, room: number, isAfterText: boolean): { opened: Container[]; rest: string } {
  const opened: Container[] = [];
  let rest = line;
  while (opened.length < room && !RULE.test(rest)) {
    const [quote] = QUOTE.exec(rest) ?? [];
    const [item = "", marker, gap = ""] = ITEM.exec(rest) ?? [];
    if (!quote && (!marker || (isAfterText && opened.length === 0 && !ITEM_AFTER_TEXT.test(rest)))) break;
    const width =
      quote?.length ?? (gap.length > 4 || item === rest ? item.length - gap.length + 1 : item.length);
    opened.push(quote ? "quote" : width);
    rest = rest.slice(width);
  }
  return { opened, rest };
}

/** What ends the code or HTML that a line starts, and whether it has ended on that line already. */
function rawBlock(line: string, isAfterText: boolean): { end: RegExp; hasEnded: boolean } | undefined {
  const fence = FENCE.exec(line)?.[1];
  if (fence) return { end: new RegExp(`^ {0,3}${fence[0]}{${fence.length},} *$`), hasEnded: false };
  const end =
    HTML_BLOCKS.find(([start]) => start.test(line))?.[1] ?? (!isAfterText && LONE_TAG.test(line) && BLANK);
  return end ? { end, hasEnded: end.test(line) } : undefined;
}

/** The paragraphs that are not quoted, as offsets in the text. */
function paragraphsIn(text: string): { start: number; end: number }[] {
  const found: { start: number; end: number }[] = [];
  let containers: Container[] = [];
  let paragraph: (typeof found)[number] | undefined;
  let rawEnd: RegExp | undefined;
  let isEmptyItem = false;
  for (const { 0: line, index: start } of text.matchAll(/(?<=^|\n)[^\n]*/g)) {
    const inside = stayIn(containers, withoutTabs(line));
    const staysInAll = inside.depth === containers.length;
    if (rawEnd && staysInAll) {
      if (rawEnd.test(inside.rest)) rawEnd = undefined;
      continue;
    }
    const isUnderText = Boolean(paragraph) && staysInAll;
    const { opened, rest } = openIn(inside.rest, DEEPEST - inside.depth, isUnderText);
    if (opened.length > 0) paragraph = undefined;
    const raw = rawBlock(rest, isUnderText && opened.length === 0);
    const isUnderline = isUnderText && UNDERLINE.test(inside.rest);
    const isText = !raw && !isUnderline && ![BLANK, RULE, HEADING].some((block) => block.test(rest));
    // Text carries its paragraph on, even from outside the paragraph's containers.
    if (paragraph && isText) {
      paragraph.end = start + line.length;
      continue;
    }
    const endsEmptyItem = isEmptyItem && staysInAll && BLANK.test(inside.rest);
    containers = [...containers.slice(0, inside.depth - Number(endsEmptyItem)), ...opened];
    isEmptyItem = typeof opened.at(-1) === "number" && BLANK.test(rest);
    rawEnd = raw?.hasEnded ? undefined : raw?.end;
    paragraph = isText && !rest.startsWith("    ") ? { start, end: start + line.length } : undefined;
    if (paragraph && !containers.includes("quote")) found.push(paragraph);
  }
  return found;
}

/** The code spans and the HTML in one paragraph. */
function* spansIn(paragraph: string): Generator<[start: number, end: number]> {
  const runs = new Map<number, number[]>();
  for (const { 0: run, index } of [...paragraph.matchAll(/`+/g)].reverse()) {
    if (!runs.get(run.length)?.push(index)) runs.set(run.length, [index]);
  }
  const inline = new RegExp(INLINE);
  for (let match = inline.exec(paragraph); match; match = inline.exec(paragraph)) {
    const { 0: token, index } = match;
    if (/^`+$/.test(token)) {
      const later = runs.get(token.length) ?? [];
      while ((later.at(-1) ?? Infinity) <= index) later.pop();
      const closer = later.at(-1);
      if (closer === undefined) continue;
      inline.lastIndex = closer + token.length;
    }
    if (!token.startsWith("\\")) yield [index, inline.lastIndex];
  }
}

/** For each character of a text whose lines end in `\n`, 1 if it is prose. */
export function proseIn(text: string): Uint8Array {
  const isProse = new Uint8Array(text.length);
  for (const { start, end } of paragraphsIn(text)) {
    isProse.fill(1, start, end);
    for (const [from, to] of spansIn(text.slice(start, end))) isProse.fill(0, start + from, start + to);
  }
  return isProse;
}
