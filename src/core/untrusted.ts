import {
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readSync,
  renameSync,
  type Stats,
  writeFileSync,
} from "node:fs";
import { posix } from "node:path";
import { codeOf, OmhError } from "./errors.ts";
import { removeFile } from "./files.ts";
import { flushNow } from "./flush.ts";

/** File access below a folder that a sandbox can write: no link is followed and no FIFO is waited for. */

const { O_RDONLY, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK } = constants;
const MAX_BYTES = 64 << 20;

function notPlain(root: string, path: string): OmhError {
  return new OmhError(
    "unsafe_file",
    `${posix.join(root, path)} is not a plain file or folder of a size that omh reads`,
    {
      remedy: "The sandbox put it there. Remove it from inside (omh shell), then run the command again.",
    },
  );
}

function openPlain(file: string, flags: number, root: string, path: string): number | undefined {
  try {
    return openSync(file, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | flags);
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw ["ELOOP", "ENOTDIR", "ENXIO"].includes(codeOf(error) ?? "") ? notPlain(root, path) : error;
  }
}

/**
 * Calls `use` with a name for a real folder below `root`, or returns undefined if it is absent. On Linux
 * the name is the open folder itself, which the sandbox cannot swap for a link in the meantime.
 */
export function inFolder<T>(
  root: string,
  folder: string,
  use: (name: string) => T,
  create = false,
): T | undefined {
  const opened: number[] = [];
  try {
    let name = root;
    for (const part of folder.split("/").filter((each) => each !== "" && each !== ".")) {
      if (part === "..") throw notPlain(root, folder);
      const next = `${name}/${part}`;
      let descriptor = openPlain(next, O_DIRECTORY, root, folder);
      if (descriptor === undefined && create) {
        mkdirSync(next);
        descriptor = openPlain(next, O_DIRECTORY, root, folder);
      }
      if (descriptor === undefined) return undefined;
      opened.push(descriptor);
      name = process.platform === "linux" ? `/proc/self/fd/${descriptor}` : next;
    }
    return use(name);
  } finally {
    for (const descriptor of opened) closeSync(descriptor);
  }
}

function openFile(
  root: string,
  path: string,
  maxBytes: number,
): { descriptor: number; stats: Stats } | undefined {
  const descriptor = inFolder(root, posix.dirname(path), (folder) =>
    openPlain(`${folder}/${posix.basename(path)}`, 0, root, path),
  );
  if (descriptor === undefined) return undefined;
  const stats = fstatSync(descriptor);
  if (stats.isFile() && stats.size <= maxBytes) return { descriptor, stats };
  closeSync(descriptor);
  throw notPlain(root, path);
}

/** A descriptor, which the caller closes. */
export function openUntrusted(root: string, path: string, maxBytes: number): number | undefined {
  return openFile(root, path, maxBytes)?.descriptor;
}

/** No more is read than the size that was checked, however the file grows meanwhile. */
export function readWithStats(
  root: string,
  path: string,
  maxBytes: number,
): { bytes: Buffer; stats: Stats } | undefined {
  const opened = openFile(root, path, maxBytes);
  if (!opened) return undefined;
  const { descriptor, stats } = opened;
  try {
    const bytes = Buffer.allocUnsafe(stats.size);
    for (let filled = 0; filled < bytes.length; ) {
      const count = readSync(descriptor, bytes, filled, bytes.length - filled, filled);
      if (count === 0) return { bytes: bytes.subarray(0, filled), stats };
      filled += count;
    }
    return { bytes, stats };
  } finally {
    closeSync(descriptor);
  }
}

export function readUntrusted(root: string, path: string, maxBytes = MAX_BYTES): Buffer | undefined {
  return readWithStats(root, path, maxBytes)?.bytes;
}

/** `make` creates a new file, exclusively, which then takes the place of whatever is at `path`. */
export function placeUntrusted(root: string, path: string, make: (draft: string) => void): void {
  const place = (folder: string) => {
    const draft = `${folder}/.omh-${process.pid}.tmp`;
    removeFile(draft);
    try {
      make(draft);
      renameSync(draft, `${folder}/${posix.basename(path)}`);
    } catch (error) {
      removeFile(draft);
      throw error;
    }
  };
  inFolder(root, posix.dirname(path), place, true);
}

export function writeUntrusted(root: string, path: string, content: string | Buffer, mode = 0o644): void {
  placeUntrusted(root, path, (draft) => writeFileSync(draft, content, { flag: "wx", mode }));
}

/** The same for a ref, which a power cut must not leave empty. */
export function writeUntrustedFlushed(root: string, path: string, content: Buffer): void {
  placeUntrusted(root, path, (draft) =>
    writeFileSync(draft, content, { flag: "wx", mode: 0o644, flush: true }),
  );
  inFolder(root, posix.dirname(path), flushNow);
}

/** What git would find at a raw path: a link counts as a file, and nothing lies beyond one. */
export function kindAt(root: string, rawPath: string): "file" | "folder" | "other" | undefined {
  const stat = (raw: string) =>
    lstatSync(Buffer.concat([Buffer.from(`${root}/`), Buffer.from(raw, "latin1")]), {
      throwIfNoEntry: false,
    });
  for (let slash = rawPath.indexOf("/"); slash >= 0; slash = rawPath.indexOf("/", slash + 1)) {
    if (!stat(rawPath.slice(0, slash))?.isDirectory()) return undefined;
  }
  const stats = stat(rawPath);
  if (!stats) return undefined;
  return stats.isDirectory() ? "folder" : stats.isFile() || stats.isSymbolicLink() ? "file" : "other";
}

/** The raw paths of all that is below a folder and is no folder itself. No link is followed. */
export function filesUnder(root: string, rawFolder: string): string[] {
  const folder = Buffer.concat([Buffer.from(`${root}/`), Buffer.from(rawFolder, "latin1")]);
  return readdirSync(folder, "latin1")
    .map((name) => `${rawFolder}/${name}`)
    .flatMap((path) => (kindAt(root, path) === "folder" ? filesUnder(root, path) : path));
}
