import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import type { RulesBridge } from "./manifest.ts";

const PROJECT_FILES = ["AGENTS.md", "CLAUDE.md"];
const IMPORT = /(?<=^|\s)@(?:\.\/)?(AGENTS\.md|CLAUDE\.md)\b/g;

function readRules(path: string): string | undefined {
  try {
    if (!statSync(path).isFile()) return undefined;
    return new TextDecoder().decode(readFileSync(path)).replaceAll("\r\n", "\n");
  } catch {
    return undefined;
  }
}

/** Paragraphs, list items, headings and fenced blocks, each with the blank lines that follow it. */
function passagesOf(text: string): string[] {
  const fence = / *```[\s\S]*?^ *```.*\n?/.source;
  const rest = /(?! *(?:```|[-*+] |\d+\. |#+ |@)).*\S.*\n?/.source;
  return (
    text.match(new RegExp(`^(?:${fence}|(?:#+ |@).*\\n?|.*\\S.*\\n?(?:${rest})*)(?:[ \\t]*\\n)*`, "gm")) ?? []
  );
}

const isHeading = (passage: string) => /^#+ /.test(passage);

/**
 * Whatever the project's AGENTS.md and CLAUDE.md say that the harness will not read by itself. The two are
 * often copies, links or imports of each other, so a passage that is already on its way is left out.
 */
export function bridgedRules(root: string, { project, imports }: Omit<RulesBridge, "path">): string {
  const read = (name: string) => readRules(join(root, name));
  const native = project.map(read).find((text) => text !== undefined) ?? "";
  const imported = imports ? [...native.matchAll(IMPORT)].map(([, name = ""]) => read(name) ?? "") : [];
  const delivered = new Set([native, ...imported].flatMap(passagesOf).map((passage) => passage.trim()));
  const isNew = (passage: string) =>
    !delivered.has(passage.trim()) && passage.replace(IMPORT, "").trim() !== "";
  const sections = PROJECT_FILES.map((name) => {
    const passages = passagesOf(read(name) ?? "");
    if (!passages.some(isNew)) return "";
    const text = passages.filter((passage) => isNew(passage) || isHeading(passage)).join("");
    for (const passage of passages) delivered.add(passage.trim());
    return `\n<!-- omh: the project's ${name} -->\n${text.replace(IMPORT, "$1").trim()}\n`;
  });
  return sections.join("");
}
