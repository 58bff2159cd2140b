import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { codeOf, messageOf, OmhError } from "./errors.ts";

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

/** A reader sees the old content or the new, whenever omh is killed. */
export function writeAtomic(path: string, content: string | Uint8Array, mode = 0o600): void {
  makeDirectory(dirname(path));
  const draft = `${path}.${process.pid}.tmp`;
  try {
    writeFileSync(draft, content, { mode });
    renameSync(draft, path);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}
