import { type Dirent, readdirSync, realpathSync, statSync } from "node:fs";
import { OmhError } from "../core/errors.ts";
import { parseHook } from "./hooks.ts";
import { reading, readJson, readSource, requireSize, statSource } from "./source.ts";
import type { Document, Entry, Hook, Skill } from "./types.ts";

/** In one skill, or in one folder of the catalogue with those below it. */
export const MAX_FILES = 10_000;
const MAX_SKILL_BYTES = 256 << 20;
export const MAX_DOCUMENTS_BYTES = 32 << 20;

function tooMany(folder: string): OmhError {
  return new OmhError("limit_exceeded", `${folder} has more than ${MAX_FILES} files`, {
    remedy: "Move what the agent does not need out of it, and look for a symlink to a large folder.",
  });
}

/** Huge, and changed only by tools that also touch the folder itself. */
const NOT_WALKED = [".git", "node_modules"];

interface Found {
  name: string;
  /** With symlinks resolved. */
  path: string;
  isFolder: boolean;
}

const listing = (folder: string): Dirent[] =>
  reading(folder, () => readdirSync(folder, { withFileTypes: true }));

/** A folder's contents by name, without the hidden files and backups that editors leave. */
function contentsOf(folder: string): Found[] {
  if (!statSource(folder)) return [];
  const real = realpathSync.native(folder);
  const children = listing(real);
  if (children.length > MAX_FILES) throw tooMany(folder);
  return children
    .filter(({ name }) => !/^[.#]|~$/.test(name))
    .sort((one, other) => (one.name < other.name ? -1 : 1))
    .map((child) => {
      const path = `${real}/${child.name}`;
      if (!child.isSymbolicLink()) return { name: child.name, path, isFolder: child.isDirectory() };
      const isFolder = statSource(path)?.isDirectory() ?? false;
      return { name: child.name, path: realpathSync.native(path), isFolder };
    });
}

/** The paths of a folder's files, hidden ones too, down to `depth` folders below it. It enters no linked folder. */
export function filesBelow(top: string, depth = Number.POSITIVE_INFINITY): string[] {
  let count = 0;
  const walk = (below: string, left: number): string[] =>
    listing(`${top}/${below}`).flatMap((child) => {
      if (++count > MAX_FILES) throw tooMany(top);
      const path = below + child.name;
      if (child.isDirectory())
        return left > 0 && !NOT_WALKED.includes(child.name) ? walk(`${path}/`, left - 1) : [];
      return statSync(`${top}/${path}`, { throwIfNoEntry: false })?.isFile() ? path : [];
    });
  return statSource(top) ? walk("", depth) : [];
}

export function filesIn(folder: string, extension: string): { name: string; path: string }[] {
  return contentsOf(folder)
    .filter(({ name }) => name.endsWith(extension))
    .map(({ name, path }) => ({ name: name.slice(0, -extension.length), path }));
}

interface DocumentFile {
  name: string;
  path: string;
  /** Where it is in the catalogue, which may be a symlink. */
  listedAt: string;
}

/**
 * The Markdown files at any depth, and the count that MAX_FILES limits. `web/review.md` is named `web-review`,
 * since not every harness has folders.
 */
export function documentFiles(top: string): { files: DocumentFile[]; count: number } {
  let count = 0;
  const walk = (folder: string, prefix: string, above: string[]): DocumentFile[] =>
    contentsOf(folder).flatMap(({ name, path, isFolder }) => {
      if (++count > MAX_FILES) throw tooMany(top);
      const listedAt = `${folder}/${name}`;
      if (!isFolder) return name.endsWith(".md") ? { name: prefix + name.slice(0, -3), path, listedAt } : [];
      const seen = [...above, realpathSync.native(folder)];
      return seen.includes(path) || NOT_WALKED.includes(name)
        ? []
        : walk(listedAt, `${prefix}${name}-`, seen);
    });
  return { files: walk(top, "", []), count };
}

export function documentsIn(folder: string, origin: Entry["origin"]): Document[] {
  const taken = new Map<string, string>();
  let bytes = 0;
  return documentFiles(folder).files.map(({ name, path, listedAt }) => {
    if (taken.has(name)) {
      throw new OmhError("invalid_settings", `${taken.get(name)} and ${listedAt} are both called ${name}`, {
        remedy: "Rename one.",
      });
    }
    taken.set(name, listedAt);
    const text = readSource(path) ?? "";
    bytes += Buffer.byteLength(text);
    requireSize(folder, bytes, MAX_DOCUMENTS_BYTES);
    return { name, origin, path, text };
  });
}

export function hooksIn(folder: string, origin: Entry["origin"]): Hook[] {
  return filesIn(folder, ".json").map(({ name, path }) => parseHook(name, readJson(path), path, origin));
}

/** Changes when the skill does, and refuses one that is too large. It reads no file, since every rejoin asks. */
export function fingerprintOf(skill: string): string {
  const stamps: string[] = [];
  // This ends a loop of symlinks.
  const seen = new Set<number>();
  let bytes = 0;
  const walk = (folder: string): void => {
    for (const name of reading(folder, () => readdirSync(folder))) {
      const path = `${folder}/${name}`;
      const stats = reading(path, () => statSync(path, { throwIfNoEntry: false }));
      if (stamps.push(`${name} ${stats?.size} ${stats?.ctimeMs}`) > MAX_FILES)
        throw tooMany(`the skill ${skill}`);
      bytes += stats?.size ?? 0;
      if (!stats?.isDirectory() || NOT_WALKED.includes(name) || seen.has(stats.ino)) continue;
      seen.add(stats.ino);
      walk(path);
    }
  };
  walk(skill);
  requireSize(`the skill ${skill}`, bytes, MAX_SKILL_BYTES);
  return stamps.join("/");
}

/** The skills in a folder, and the folders there that are none. */
export function skillsIn(folder: string, origin: Entry["origin"]): { skills: Skill[]; strays: string[] } {
  const skills: Skill[] = [];
  const strays: string[] = [];
  for (const { name, path } of contentsOf(folder).filter(({ isFolder }) => isFolder)) {
    if (statSource(`${path}/SKILL.md`)) skills.push({ name, origin, path, fingerprint: fingerprintOf(path) });
    else strays.push(name);
  }
  return { skills, strays };
}
