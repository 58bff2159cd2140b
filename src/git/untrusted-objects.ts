import { linkSync, lstatSync, mkdirSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { codeOf } from "../core/errors.ts";
import { listNames, removeFile } from "../core/files.ts";
import type { Session } from "../core/session.ts";
import { jsonStore } from "../core/store.ts";
import { inFolder, readUntrusted, writeUntrusted } from "../core/untrusted.ts";
import { hostViewOf } from "./layout.ts";

export const OBJECT_FILE = /^([0-9a-f]{38,62}|\w+-[0-9a-f]{40,64}\.(pack|idx))$/;

const statOf = (path: string) => lstatSync(path, { throwIfNoEntry: false });
const borrowedBy = (session: Session) => join(hostViewOf(session).gitDir, "borrowed");

/** The space that each id's borrowed file takes. One that is packed, or is not the sandbox's, has none. */
export function looseSizes(session: Session, ids: string[]): [id: string, bytes: number][] {
  const objects = borrowedBy(session);
  return ids.map((id) => [id, statOf(`${objects}/${id.slice(0, 2)}/${id.slice(2)}`)?.size ?? 0]);
}

/** A folder that changed this lately could change again without its time showing it. */
const RECENT_MS = 3000;

/** The inode and change time of each of the sandbox's folders, when all of it was last borrowed. */
const stampStore = jsonStore<{ stamps: Record<string, string> }>(1);

function borrow({ sandboxRepo }: Session, source: string, objects: string, path: string): void {
  const target = `${objects}/${path}`;
  try {
    linkSync(source, target);
    // The sandbox may have swapped it since it was looked at.
    if (!statOf(target)?.isFile()) removeFile(target);
  } catch (error) {
    if (["ENOENT", "EEXIST"].includes(codeOf(error) ?? "")) return;
    const content = readUntrusted(sandboxRepo, `objects/${path}`, 2 ** 31 - 1);
    if (content) writeUntrusted(objects, path, content);
  }
}

function borrowFolder(session: Session, source: string, objects: string, folder: string): void {
  mkdirSync(`${objects}/${folder}`, { recursive: true });
  const held = new Set(listNames(`${objects}/${folder}`));
  for (const entry of readdirSync(source, { withFileTypes: true })) {
    if (!entry.isFile() || !OBJECT_FILE.test(entry.name)) continue;
    const [theirs, path] = [`${source}/${entry.name}`, `${folder}/${entry.name}`];
    if (held.delete(entry.name)) {
      const ours = statOf(`${objects}/${path}`);
      if (ours?.isFile() && ours.ino === statOf(theirs)?.ino) continue;
      removeFile(`${objects}/${path}`);
    }
    borrow(session, theirs, objects, path);
  }
  if (folder === "pack") for (const repacked of held) removeFile(`${objects}/pack/${repacked}`);
}

/**
 * An object folder of hard links to the sandbox's object files, and to none of its alternates, links or FIFOs.
 * Nothing has checked that they match their ids.
 */
export function borrowObjects(session: Session): string {
  const objects = borrowedBy(session);
  const stampFile = join(objects, "info/stamps.json");
  const known = stampStore.read(stampFile)?.stamps ?? {};
  const stamps = { ...known };
  const folders = inFolder(session.sandboxRepo, "objects", (name) => readdirSync(name)) ?? [];
  mkdirSync(objects, { recursive: true });
  // Packs come last, so that objects which the sandbox packs meanwhile are still found.
  for (const folder of [...folders.filter((name) => /^[0-9a-f]{2}$/.test(name)), "pack"]) {
    inFolder(session.sandboxRepo, `objects/${folder}`, (source) => {
      const { ino, ctimeMs } = statSync(source);
      const [stamp, isOldEnough] = [`${ino} ${ctimeMs}`, Date.now() - ctimeMs > RECENT_MS];
      if (known[folder] === stamp) return;
      borrowFolder(session, source, objects, folder);
      if (isOldEnough && folder !== "pack") stamps[folder] = stamp;
    });
  }
  if (!isDeepStrictEqual(stamps, known)) stampStore.write(stampFile, { stamps });
  return objects;
}
