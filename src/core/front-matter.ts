import { unlessThrown } from "./errors.ts";

export interface Markdown {
  /** Each top-level key of the front matter, with its lines as they were written. */
  blocks: Map<string, string>;
  body: string;
}

/** Front matter in the wild is often not YAML (`description: Use when: ...`), so it is only cut up by key. */
export function splitFrontMatter(source: string): Markdown {
  const text = source.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");
  const [whole = "", front = ""] = /^---[ \t]*\n((?:[^\n]*\n)*?)---[ \t]*(?:\n+|$)/.exec(text) ?? [];
  const blocks = front.split(/(?<=\n)(?=[\w-]+:)/).flatMap((block) => {
    const key = /^([\w-]+):/.exec(block)?.[1];
    return key ? [[key, block.trimEnd()] as const] : [];
  });
  return { blocks: new Map(blocks), body: text.slice(whole.length) };
}

/** The text of one key, on one line and without the comment lines that follow it. */
export function scalarOf({ blocks }: Markdown, key: string): string | undefined {
  const value = blocks
    .get(key)
    ?.slice(key.length + 1)
    .replace(/\n#[^\n]*/g, "")
    .replace(/^ *[|>][+-]? *\n/, "")
    .replace(/\s*\n\s*/g, " ")
    .trim();
  if (!value) return undefined;
  if (/^'.*'$/.test(value)) return value.slice(1, -1).replaceAll("''", "'");
  return /^".*"$/.test(value) ? (unlessThrown(() => JSON.parse(value)) ?? value.slice(1, -1)) : value;
}
