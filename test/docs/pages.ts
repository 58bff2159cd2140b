import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Code, InlineCode, Nodes } from "mdast";
import { fromMarkdown } from "mdast-util-from-markdown";

export const ROOT = join(import.meta.dirname, "../..");

export const PAGES = [
  "README.md",
  ...readdirSync(join(ROOT, "docs")).flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : [])),
];

export const textOf = (page: string) => readFileSync(join(ROOT, page), "utf8");

/** The code blocks and inline code of some Markdown. */
export function codeIn(markdown: string): (Code | InlineCode)[] {
  const below = (node: Nodes): (Code | InlineCode)[] => {
    if (node.type === "code" || node.type === "inlineCode") return [node];
    return "children" in node ? node.children.flatMap(below) : [];
  };
  return below(fromMarkdown(markdown));
}
