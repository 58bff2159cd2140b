import { readdirSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, extname, join, resolve } from "node:path";
import { OmhError } from "../../core/errors.ts";
import { inHome } from "../../home/layout.ts";
import { documentFiles, documentsIn } from "../../profile/entries.ts";
import { saveSource } from "../../profile/save.ts";
import { reading, readSource, requireSize, statSource, tomlOf } from "../../profile/source.ts";
import type { Binding } from "../schema.ts";
import { slotOf } from "../template.ts";
import { onHost } from "./host.ts";
import { type Importing, isPlainName, orSkipped, type Result, type Source, skipped } from "./outcome.ts";
import { Room } from "./room.ts";

type DocumentKind = "rules" | "commands" | "subagents";

const MAX_DEPTH = 4;

/** A dotfile manager links a document to a document. A link to anything else could be a way to a secret. */
function readDocument(path: string): string {
  const text = readSource(path) ?? "";
  if (extname(realpathSync(path)) === extname(path)) return text;
  throw new OmhError("invalid_settings", `${path} is a symlink to another kind of file`);
}

/** Writes in the Markdown files that lines of `@path` name, since a sandbox has none of them. */
function withInclusions(top: string, home: string | undefined): string {
  let bytes = 0;
  const expand = (path: string, above: string[]): string => {
    const text = readDocument(path);
    bytes += Buffer.byteLength(text);
    requireSize(`${top} with the files that it names`, bytes);
    const seen = [...above, realpathSync(path)];
    return text.replace(/^@(\S+\.md)[ \t]*$/gm, (line, named: string) => {
      const file = named.startsWith("~/") ? onHost(named, home) : resolve(dirname(path), named);
      const follows = seen.length <= MAX_DEPTH && statSource(file) && !seen.includes(realpathSync(file));
      return follows ? expand(file, seen).trimEnd() : line;
    });
  };
  return expand(top, []);
}

/** The inverse of `renderDocument`. */
function asMarkdown(binding: Binding<"commands">, path: string): string {
  let text = readDocument(path);
  if (binding.render === "toml") {
    const native = tomlOf(text, path);
    const field = (slot: string) =>
      native[Object.keys(binding.fields).find((key) => slotOf(binding.fields[key]) === slot) ?? ""];
    const [description, body] = [field("description"), field("body")];
    if (typeof body !== "string") throw new OmhError("invalid_settings", `${path} has no instructions`);
    text = `${description ? `---\ndescription: ${JSON.stringify(description)}\n---\n\n` : ""}${body.trim()}\n`;
  }
  return binding.arguments ? text.replaceAll(binding.arguments, () => "$ARGUMENTS") : text;
}

function filesUnder(folder: string, extension: string, prefix = "", depth = 0): [string, string][] {
  const names = reading(folder, () => readdirSync(folder)).filter(
    (name) => !/^[.#]|^node_modules$/.test(name),
  );
  return names.sort().flatMap((name): [string, string][] => {
    const path = join(folder, name);
    if (name.endsWith(extension)) return [[prefix + basename(name, extension), path]];
    const descends = depth < MAX_DEPTH && statSync(path, { throwIfNoEntry: false })?.isDirectory();
    return descends ? filesUnder(path, extension, `${prefix}${name}-`, depth + 1) : [];
  });
}

export async function importDocuments(
  kind: DocumentKind,
  { path, plugin }: Source,
  { adapter, dryRun, home }: Importing,
): Promise<Result[]> {
  const binding = kind === "rules" ? undefined : adapter.capabilities[kind];
  const extension = binding?.render === "toml" ? ".toml" : ".md";
  const single =
    kind === "rules" && /^[A-Z]+\.md$/.test(basename(path)) ? adapter.name : basename(path, extname(path));
  const files: [string, string][] = statSource(path)?.isDirectory()
    ? filesUnder(path, extension)
    : [[single, path]];
  const held = new Map(documentsIn(inHome[kind](), "yours").map(({ name, text }) => [name, text]));
  const room = new Room(inHome[kind](), {
    files: documentFiles(inHome[kind]()).count,
    bytes: [...held.values()].reduce((sum, text) => sum + Buffer.byteLength(text), 0),
  });
  const placeOf = (name: string) => inHome[kind](`${name}.md`);

  const add = (wanted: string, file: string): Result[] => {
    const text = binding ? asMarkdown(binding, file) : withInclusions(file, home);
    if (!text.trim()) return [];
    if (!isPlainName(wanted)) return [skipped(wanted, "its name is like a path")];
    const names = plugin ? [wanted, `${plugin.name}-${wanted}`] : [wanted];
    const same = (kind === "rules" ? [...held.keys()] : names).find((one) => held.get(one) === text);
    if (same) return [{ name: same, status: "present" }];
    // Where the disk ignores case, `Review` would replace `review`.
    const name = names.find((one) => !held.has(one) && !statSource(placeOf(one)));
    if (!name) return [skipped(wanted, "your catalogue has another of that name")];
    room.take(Buffer.byteLength(text));
    if (!dryRun) saveSource(placeOf(name), text, 0o600);
    held.set(name, text);
    const note = text.includes("PLUGIN_ROOT")
      ? "it names files of its plugin, which no sandbox has"
      : undefined;
    return [{ name, status: "added", note }];
  };
  const results = [];
  for (const [name, file] of files) results.push(...(await orSkipped(name, () => add(name, file))));
  return results;
}
