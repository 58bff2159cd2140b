import { constants, copyFileSync, existsSync, linkSync, lstatSync, mkdirSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { ignored } from "../core/debug.ts";
import { listNames, removeFile } from "../core/files.ts";
import { flushNow } from "../core/flush.ts";
import { type GitLocation, git, gitLines, lines, PATIENCE_MS } from "./run.ts";
import type { ObjectStore } from "./scratch.ts";
import { OBJECT_FILE } from "./untrusted-objects.ts";

/** Listing objects, and moving them from one store to another. */

export const not = (commits: Iterable<string>): string[] => [...commits].map((commit) => `^${commit}`);

/** The ids of all objects that a range of commits needs. */
export function listObjects(place: GitLocation, range: string[], flags: string[] = []): Promise<string[]> {
  const args = ["rev-list", "--objects", "--no-object-names", ...flags, "--stdin"];
  return gitLines(place, args, { input: lines(range), timeoutMs: 10 * PATIENCE_MS });
}

/** The type of each of these objects that `place` has. */
export async function typesOf(place: GitLocation, ids: readonly string[]): Promise<Map<string, string>> {
  if (ids.length === 0) return new Map();
  const args = ["cat-file", "--batch-check=%(objectname) %(objecttype)", "--buffer"];
  const answers = await gitLines(place, args, { input: lines(ids), timeoutMs: PATIENCE_MS });
  const pairs = answers.map((answer) => answer.split(" ") as [id: string, type: string]);
  return new Map(pairs.filter(([, type]) => type !== "missing"));
}

export async function missingFrom(place: GitLocation, ids: readonly string[]): Promise<string[]> {
  const present = await typesOf(place, ids);
  return ids.filter((id) => !present.has(id));
}

/** Packs objects that `store` borrows into its own folder, and returns the pack's name. Only for trusted objects. */
export async function packInto(store: ObjectStore, wanted: string[], flags: string[] = []): Promise<string> {
  const args = ["pack-objects", "-q", "--window=0", "--delta-base-offset", ...flags];
  return `pack-${await git(store, [...args, join(store.objects, "pack/pack")], { input: lines(wanted) })}`;
}

/** The files of a store's own objects, each index after its pack. */
export function objectFiles({ objects }: Pick<ObjectStore, "objects">): string[] {
  return listNames(objects)
    .filter((folder) => folder !== "info" && lstatSync(join(objects, folder)).isDirectory())
    .flatMap((folder) => listNames(join(objects, folder)).map((name) => `${folder}/${name}`))
    .filter((path) => OBJECT_FILE.test(path.slice(path.indexOf("/") + 1)))
    .sort((a, b) => Number(a.endsWith(".idx")) - Number(b.endsWith(".idx")));
}

export const copyFile = (from: string, to: string): void =>
  copyFileSync(from, to, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);

function shareFile(from: string, to: string): void {
  try {
    linkSync(from, to);
  } catch (error) {
    ignored(error);
    copyFile(from, to);
  }
}

/** Adds object files to another folder, without copying their bytes where the file systems allow. Each appears whole. */
export function shareFiles(
  from: string,
  to: string,
  paths: string[],
  finish?: (draft: string) => void,
): void {
  for (const path of paths) {
    const target = join(to, path);
    if (existsSync(target)) continue;
    const draft = join(dirname(target), `tmp_obj_omh${process.pid}`);
    mkdirSync(dirname(target), { recursive: true });
    try {
      shareFile(join(from, path), draft);
      finish?.(draft);
      renameSync(draft, target);
    } finally {
      removeFile(draft);
    }
  }
}

export const release = (store: ObjectStore, objects: string): void =>
  shareFiles(store.objects, objects, objectFiles(store));

/** For objects that a ref is about to name. An empty file under an object's name would never be replaced. */
export function releaseFlushed(store: ObjectStore, objects: string): void {
  const paths = objectFiles(store);
  if (paths.length === 0) return;
  shareFiles(store.objects, objects, paths, flushNow);
  for (const folder of new Set([...paths.map(dirname), "."])) flushNow(join(objects, folder));
}
