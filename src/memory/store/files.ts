import { randomUUID } from "node:crypto";
import { existsSync, linkSync, lstatSync, readdirSync, renameSync, type Stats, writeFileSync } from "node:fs";
import { posix } from "node:path";
import { codeOf, messageOf, OmhError } from "../../core/errors.ts";
import { makeDirectory, removeFile } from "../../core/files.ts";
import { inFolder, readWithStats } from "../../core/untrusted.ts";
import { MAX_DEPTH } from "./key.ts";
import type { Layer } from "./places.ts";

/** A layer's files. Sandboxes write them, so no link is followed, and a bad one hides no other. */

const MAX_NOTE_BYTES = 64 * 1024;
const MAX_ENTRIES = 50_000;
const NOT_PLAIN = "it is not a plain file or folder, and omh follows no link";

export interface Listing {
  files: string[];
  /** Why each of the other paths was passed over. */
  faults: Map<string, string>;
}

export const pathOf = (layer: Layer, file: string): string => posix.join(layer.root, layer.folder, file);

function beside<T>(layer: Layer, file: string, use: (path: string) => T, create = false): T | undefined {
  const folder = posix.join(layer.folder, posix.dirname(file));
  return inFolder(layer.root, folder, (open) => use(`${open}/${posix.basename(file)}`), create);
}

const reasonOf = (error: unknown) => (codeOf(error) ? `it cannot be read (${codeOf(error)})` : NOT_PLAIN);

export function listFiles(layer: Layer): Listing {
  const listing: Listing = { files: [], faults: new Map() };
  const folders = existsSync(layer.root) ? [""] : [];
  let room = MAX_ENTRIES;
  const list = (folder: string, open: string) => {
    for (const entry of readdirSync(open, { withFileTypes: true })) {
      const path = folder + entry.name;
      if (--room < 0) return void listing.faults.set(folder, `the layer has over ${MAX_ENTRIES} files`);
      if (entry.name.startsWith(".")) continue;
      if (entry.isDirectory()) folders.push(`${path}/`);
      else if (!entry.isFile()) listing.faults.set(path, NOT_PLAIN);
      else if (path.endsWith(".md")) listing.files.push(path);
    }
  };
  for (const folder of folders) {
    try {
      if (folder.split("/").length > MAX_DEPTH) listing.faults.set(folder, "it is nested too deeply");
      else inFolder(layer.root, posix.join(layer.folder, folder), (open) => list(folder, open));
    } catch (error) {
      listing.faults.set(folder, reasonOf(error));
    }
    if (room < 0) break;
  }
  return listing;
}

const stampOf = ({ ino, size, ctimeMs }: Stats) => `${ino} ${size} ${ctimeMs}`;

/** Changes when the file does. */
export function versionOf(layer: Layer, file: string): string {
  try {
    return stampOf(lstatSync(`${layer.root}/${layer.folder}/${file}`));
  } catch (error) {
    return messageOf(error);
  }
}

export type Reading = { file: string } & ({ text: string; version: string } | { fault: string });

const GONE = "it is gone";

function readIn(open: string, file: string): Reading {
  try {
    const read = readWithStats(open, posix.basename(file), MAX_NOTE_BYTES);
    return read ? { file, text: read.bytes.toString(), version: stampOf(read.stats) } : { file, fault: GONE };
  } catch (error) {
    return {
      file,
      fault: codeOf(error) ? reasonOf(error) : `it is over ${MAX_NOTE_BYTES / 1024} kB, or no plain file`,
    };
  }
}

/** Each folder is opened once for all of its files. */
export function readFiles(layer: Layer, files: string[]): Reading[] {
  const byFolder = new Map<string, string[]>();
  for (const file of files) {
    const folder = posix.dirname(file);
    if (!byFolder.get(folder)?.push(file)) byFolder.set(folder, [file]);
  }
  return [...byFolder].flatMap(([folder, inside]) => {
    const failed = (fault: string) => inside.map((file) => ({ file, fault }));
    try {
      const read = (open: string) => inside.map((file) => readIn(open, file));
      return inFolder(layer.root, posix.join(layer.folder, folder), read) ?? failed(GONE);
    } catch (error) {
      return failed(reasonOf(error));
    }
  });
}

/**
 * Writes a whole file or nothing, and returns false if the name is taken. A hard link claims the name, so
 * writers in any number of containers need no lock.
 */
export function writeFile(layer: Layer, file: string, text: string, replace = false): boolean {
  if (Buffer.byteLength(text) > MAX_NOTE_BYTES) {
    throw new OmhError("limit_exceeded", `the note would be over ${MAX_NOTE_BYTES / 1024} kB`, {
      remedy: "Keep the lines of evidence that matter, and say where the rest is.",
    });
  }
  const write = (path: string) => {
    const draft = `${posix.dirname(path)}/.${randomUUID()}.tmp`;
    try {
      writeFileSync(draft, text, { flag: "wx", flush: true });
      (replace ? renameSync : linkSync)(draft, path);
      return true;
    } catch (error) {
      if (codeOf(error) === "EEXIST") return false;
      throw error;
    } finally {
      removeFile(draft);
    }
  };
  makeDirectory(layer.root);
  return beside(layer, file, write, true) ?? false;
}

export function removeFromLayer(layer: Layer, file: string): void {
  beside(layer, file, removeFile);
}
