import { renameSync } from "node:fs";
import { digest } from "../core/digest.ts";
import { isOmhError } from "../core/errors.ts";
import { makeDirectory, removeFile, writeAtomic } from "../core/files.ts";
import { shipped } from "../core/paths.ts";
import { inHome, resolveInHome } from "../home/layout.ts";
import { withLock } from "../home/lock.ts";
import { templateText } from "./authoring.ts";
import { manifestPaths, readManifest } from "./base-set.ts";
import { CAPABILITIES } from "./capabilities.ts";
import { saveSource } from "./save.ts";
import { DATA_KINDS, omhVersion, readInstalled, shippedFiles, writeInstalled } from "./shipped-data.ts";
import { readSource, readVerbatim, statSource } from "./source.ts";

export interface FileChange {
  path: string;
  action: "wrote" | "refreshed" | "kept" | "removed";
  /** Where the user's version went. */
  savedAs?: string;
}

export interface InstallOptions {
  /** Whether an edited copy is set aside and replaced. Otherwise it is kept. */
  replaceEdited: boolean;
  dryRun: boolean;
}

/** An earlier `.yours` holds other edits, so it is never written over. */
function asideFrom(path: string, count = 1): string {
  const aside = count === 1 ? `${path}.yours` : `${path}.${count}.yours`;
  return statSource(aside) ? asideFrom(path, count + 1) : aside;
}

function installFile(
  path: string,
  text: string,
  recorded: string | undefined,
  options: InstallOptions,
): FileChange[] {
  const present = readSource(path);
  if (present === text) return [];
  const isEdited = present !== undefined && digest(present) !== recorded;
  if (isEdited && !options.replaceEdited) return [{ path, action: "kept" }];
  const savedAs = isEdited ? asideFrom(path) : undefined;
  if (!options.dryRun) {
    if (savedAs) writeAtomic(savedAs, readVerbatim(path) ?? "");
    saveSource(path, text, 0o600);
  }
  return [{ path, action: present === undefined ? "wrote" : "refreshed", savedAs }];
}

function setAsideBrokenManifests(dryRun: boolean): FileChange[] {
  const own = manifestPaths().filter((path) => !path.startsWith(shipped("base-set")));
  return own.flatMap((path): FileChange[] => {
    try {
      readManifest(path);
      return [];
    } catch (error) {
      if (!isOmhError(error)) throw error;
      const savedAs = asideFrom(path);
      if (!dryRun) renameSync(path, savedAs);
      return [{ path, action: "removed", savedAs }];
    }
  });
}

function copyShippedData(options: InstallOptions): FileChange[] {
  const before = new Map(Object.entries(readInstalled()?.files ?? {}));
  const changes = setAsideBrokenManifests(options.dryRun);
  const files: Record<string, string> = {};
  for (const kind of DATA_KINDS) {
    for (const [name, source] of shippedFiles(kind)) {
      const [key, text] = [`${kind}/${name}.toml`, readSource(source) ?? ""];
      changes.push(...installFile(resolveInHome(key), text, before.get(key), options));
      files[key] = digest(text);
    }
  }
  for (const [key, recorded] of before) {
    if (Object.hasOwn(files, key) || digest(readSource(resolveInHome(key)) ?? "") !== recorded) continue;
    if (!options.dryRun) removeFile(resolveInHome(key));
    changes.push({ path: resolveInHome(key), action: "removed" });
  }
  if (!options.dryRun) writeInstalled({ version: omhVersion(), files });
  return changes;
}

/** Writes a file that the user will own, unless it is there. */
export function startFile(path: string, text: string, mode: number, dryRun: boolean): FileChange[] {
  if (statSource(path)) return [];
  if (!dryRun) saveSource(path, text, mode);
  return [{ path, action: "wrote" }];
}

/** Lays out omh's home, with editable copies of the shipped adapters, stacks, editors and manifest. */
export async function installHome(options: InstallOptions): Promise<FileChange[]> {
  const install = async () => [
    ...copyShippedData(options),
    ...startFile(inHome.settings(), templateText("yours.toml"), 0o600, options.dryRun),
    ...startFile(inHome.servers(), templateText("mcp.json"), 0o600, options.dryRun),
  ];
  if (options.dryRun) return install();
  for (const folder of CAPABILITIES.filter((capability) => capability !== "mcp"))
    makeDirectory(inHome[folder]());
  return withLock("shipped-data", install);
}
