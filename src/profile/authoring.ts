import { spawnSync } from "node:child_process";
import { cpSync, lstatSync, mkdtempSync } from "node:fs";
import { basename, join } from "node:path";
import { context } from "../core/context.ts";
import { OmhError, UsageError } from "../core/errors.ts";
import { listNames, makeDirectory, removeAll } from "../core/files.ts";
import { shipped } from "../core/paths.ts";
import { inHome } from "../home/layout.ts";
import type { Capability } from "./capabilities.ts";
import { loadCatalogue, optInHooks, refuseShippedHookName } from "./catalogue.ts";
import { documentFiles } from "./entries.ts";
import { shippedFeatures } from "./features.ts";
import { layerFile, readLayer } from "./layers.ts";
import { saveSource } from "./save.ts";
import { noSuchEntry, refuseFeaturePart } from "./selection.ts";
import { readSource, statSource } from "./source.ts";

type FileCapability = Exclude<Capability, "mcp">;

const EXTENSIONS: Record<FileCapability, string> = {
  rules: ".md",
  skills: "",
  commands: ".md",
  subagents: ".md",
  hooks: ".json",
};

/** A file in your catalogue or your settings, and the template that starts it. */
export interface Editable {
  path: string;
  template: string;
  name: string;
}

function entryPath(capability: FileCapability, name: string): string {
  if (!/^[^\s./\\#*-][^/\\\p{Cc}]*$/u.test(name)) {
    throw new UsageError(
      `${name} cannot be an entry's name`,
      "Use one word without slashes, such as code-review.",
    );
  }
  const path = inHome[capability](name + EXTENSIONS[capability]);
  if (EXTENSIONS[capability] !== ".md" || lstatSync(path, { throwIfNoEntry: false })) return path;
  return documentFiles(inHome[capability]()).files.find((file) => file.name === name)?.listedAt ?? path;
}

export function editable(capability: Capability | undefined, name: string | undefined): Editable {
  if (!capability) return { path: layerFile(undefined, "yours"), template: "yours.toml", name: "" };
  if (capability === "mcp") return { path: inHome.servers(), template: "mcp.json", name: "" };
  if (!name)
    throw new UsageError(`which of your ${capability}?`, `Name it: omh config edit ${capability} <name>`);
  const entry = entryPath(capability, name);
  const path = capability === "skills" ? join(entry, "SKILL.md") : entry;
  if (!statSource(path)) {
    refuseFeaturePart(shippedFeatures(), capability, name);
    if (capability === "hooks") refuseShippedHookName({ name, path, origin: "yours" }, [], optInHooks());
  }
  return { path, template: capability + (EXTENSIONS[capability] || ".md"), name };
}

export function templateText(template: string, name = ""): string {
  return (readSource(shipped("base-set", "templates", template)) ?? "").replaceAll("{{name}}", () => name);
}

/** Opens the file in the user's editor, making it first if need be, and then checks what was saved. */
export function editFile({ path, template, name }: Editable): void {
  const editor = context().env.VISUAL || context().env.EDITOR || (process.stdin.isTTY ? "vi" : undefined);
  if (!editor) {
    throw new OmhError("needs_terminal", "there is no terminal to run an editor in", {
      remedy: `Set EDITOR, or edit ${path} yourself.`,
    });
  }
  const isNew = !statSource(path);
  if (isNew) saveSource(path, templateText(template, name), template.endsWith(".md") ? 0o644 : 0o600);
  // Like git, let the shell split the editor's own arguments. The path stays one word.
  const { status, signal } = spawnSync("sh", ["-c", `${editor} "$@"`, "sh", path], {
    env: context().env,
    stdio: "inherit",
  });
  if (status !== 0) {
    throw new OmhError("program_failed", `your editor, ${editor}, ended with ${status ?? signal}`, {
      remedy: `Set EDITOR to one that works, or edit ${path} yourself.`,
    });
  }
  readLayer(undefined, "yours");
  loadCatalogue(undefined);
}

/** Moves an entry to the trash in omh's home and returns where. Of a symlink, only the link moves. */
export function removeEntry(capability: FileCapability, name: string, dryRun: boolean): string {
  const path = entryPath(capability, name);
  if (!lstatSync(path, { throwIfNoEntry: false })) {
    refuseFeaturePart(shippedFeatures(), capability, name);
    const known = listNames(inHome[capability]()).map((file) => basename(file, EXTENSIONS[capability]));
    throw noSuchEntry(capability, name, known);
  }
  if (dryRun) return inHome.trash();
  makeDirectory(inHome.trash());
  const kept = join(mkdtempSync(inHome.trash(`${capability}-`)), basename(path));
  // A dotfile manager may keep the catalogue on another file system, where a rename fails.
  cpSync(path, kept, { recursive: true, verbatimSymlinks: true });
  removeAll(path);
  return kept;
}
