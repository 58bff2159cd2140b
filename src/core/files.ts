import {
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { codeOf, messageOf, OmhError } from "./errors.ts";
import { type Flush, flushNow, flushSoon } from "./flush.ts";

/** Only a path that is not there counts as absent: one that cannot be read is an error. */
function unlessAbsent<T>(path: string, read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw new OmhError("file_error", `cannot read ${path}`, {
      evidence: messageOf(error),
      remedy: "Fix its permissions or move it aside, then run the command again.",
      cause: error,
    });
  }
}

/** A file that the user or omh wrote, without its BOM. Never use it on a path that a sandbox can write. */
export function readText(path: string): string | undefined {
  return unlessAbsent(path, () => readFileSync(path, "utf8").replace(/^\ufeff/, ""));
}

/** The sorted names in a directory; none if it is absent. */
export function listNames(directory: string): string[] {
  return unlessAbsent(directory, () => readdirSync(directory).sort()) ?? [];
}

export function makeDirectory(path: string): void {
  mkdirSync(path, { recursive: true, mode: 0o700 });
}

/**
 * Removes a file or a link, if one is there. Node 23 and some of 24 follow a link in `rmSync`, so they leave one that
 * dangles and refuse one to a folder. The lint keeps `rmSync` to this file.
 */
export function removeFile(path: string | Buffer): void {
  try {
    unlinkSync(path);
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
  }
}

/** The same, or a folder with all that is in it. For a large tree, or one that a sandbox wrote, use `removeTree`. */
export function removeAll(path: string | Buffer): void {
  if (lstatSync(path, { throwIfNoEntry: false })?.isDirectory())
    rmSync(path, { recursive: true, force: true, maxRetries: 5 });
  else removeFile(path);
}

/** The folders that have a new name in them once `path` exists. `firstMade` is the highest that was made for it. */
function foldersChanged(path: string, firstMade: string | undefined): string[] {
  const folder = dirname(path);
  const isNew = firstMade !== undefined && folder.length >= firstMade.length;
  return [folder, ...(isNew ? foldersChanged(folder, firstMade) : [])];
}

/** A reader sees the old content or the new, whenever omh is killed. With `flush`, it outlasts a power cut too. */
export function writeAtomic(path: string, content: string | Uint8Array, mode = 0o600, flush?: Flush): void {
  const firstMade = mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const draft = `${path}.${process.pid}.tmp`;
  try {
    writeFileSync(draft, content, { mode });
    if (flush === "now") flushNow(draft);
    renameSync(draft, path);
  } catch (error) {
    removeFile(draft);
    throw error;
  }
  if (flush === "now") foldersChanged(path, firstMade).forEach(flushNow);
  if (flush === "soon") [path, ...foldersChanged(path, firstMade)].forEach(flushSoon);
}
