import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { opendirSync, renameSync, statfsSync } from "node:fs";
import { basename, join } from "node:path";
import { context } from "../core/context.ts";
import { ignored } from "../core/debug.ts";
import { listNames, makeDirectory } from "../core/files.ts";
import { REMOVAL, removeTree } from "../core/remove.ts";
import { inHome } from "./layout.ts";

/** A tree with fewer is gone in a moment, and a failure can then be reported. */
const MANY_ENTRIES = 1000;
const LITTLE_ROOM = 2 ** 30;

/** What is being deleted, or was when its process died. Each name starts with the time at which it came. */
export const trashed = (): string[] => listNames(inHome.trash()).map((name) => inHome.trash(name));

export const trashedAt = (path: string): number => Number.parseInt(basename(path), 10);

/** It follows no link, and stops counting as soon as it knows. */
function hasManyEntries(root: string): boolean {
  const folders = [root];
  let count = 0;
  for (const folder of folders) {
    const dir = opendirSync(folder);
    try {
      for (let entry = dir.readSync(); entry; entry = dir.readSync()) {
        if (++count > MANY_ENTRIES) return true;
        if (entry.isDirectory()) folders.push(join(folder, entry.name));
      }
    } finally {
      dir.closeSync();
    }
  }
  return false;
}

/** Undefined if the tree is better removed where it is, or cannot be moved, as from another file system. */
function moveToTrash(path: string): string | undefined {
  try {
    // Whoever is short of space needs it before the next command.
    const { bavail, bsize } = statfsSync(path);
    if (bavail * bsize < LITTLE_ROOM || !hasManyEntries(path)) return undefined;
    makeDirectory(inHome.trash());
    const target = inHome.trash(`${Date.now()}-${randomUUID()}`);
    renameSync(path, target);
    return target;
  } catch (error) {
    ignored(error);
    return undefined;
  }
}

/** Frees `path` at once. A large tree is then deleted by a process that outlives this one. */
export async function discardTree(path: string): Promise<void> {
  const moved = moveToTrash(path);
  if (!moved) return removeTree(path);
  spawn("sh", [...REMOVAL, moved], { cwd: "/", env: context().env, detached: true, stdio: "ignore" })
    .on("error", ignored)
    .unref();
}
