import { stringify } from "smol-toml";
import { type Markdown, scalarOf, splitFrontMatter } from "../../core/front-matter.ts";
import type { Tree } from "../../core/tree.ts";
import type { Document } from "../../profile/types.ts";
import type { Binding } from "../schema.ts";
import { fill } from "../template.ts";

/** Each rule under a comment that says where it came from. */
export function renderRules(rules: readonly Document[]): string {
  const sections = rules.map(({ name, origin, text }) => {
    const source = origin === "yours" ? `rules/${name}.md` : name;
    return `<!-- omh: ${source} -->\n${text.trim()}\n`;
  });
  return sections.join("\n");
}

function withFrontMatter(fields: Tree, kept: string[], body: string): string {
  const lines = Object.entries(fields).map(([key, value]) => `${key}: ${JSON.stringify(value)}`);
  return ["---", ...lines, ...kept, "---", "", body].join("\n");
}

function descriptionOf(markdown: Markdown, name: string): string {
  const firstLine = /^[#\s]*(\S.{0,199})/.exec(markdown.body)?.[1];
  return scalarOf(markdown, "description") ?? firstLine ?? name;
}

export function keeps(binding: Binding<"commands">, key: string): boolean {
  return binding.keep.includes("*") || binding.keep.includes(key);
}

/** A command or subagent as the harness wants it: its path under the binding's folder, and its text. */
export function renderDocument(binding: Binding<"commands">, { name, text }: Document) {
  const markdown = splitFrontMatter(text);
  const description = descriptionOf(markdown, name);
  const body = markdown.body.replaceAll("$ARGUMENTS", () => binding.arguments ?? "$ARGUMENTS");
  const fields = fill(binding.fields, { name, description, body });
  if (binding.render === "toml") return { name: `${name}.toml`, content: `${stringify(fields)}\n` };
  if (binding.render === "skills") {
    return { name: `${name}/SKILL.md`, content: withFrontMatter({ name, description, ...fields }, [], body) };
  }
  const kept = [...markdown.blocks].filter(([key]) => keeps(binding, key) && !(key in fields));
  const blocks = kept.map(([, block]) => block);
  return { name: `${name}.md`, content: withFrontMatter(fields, blocks, body) };
}
