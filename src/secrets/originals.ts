import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { isAbsolute, join, posix } from "node:path";
import { OmhError } from "../core/errors.ts";
import { isUnder } from "../git/raw.ts";

const MAX_FILES = 2000;
const MAX_MEGABYTES = 64;

export interface Original {
  /** From the checkout's root. */
  path: string;
  /** Where its bytes are, once links are followed. */
  file: string;
  mode: number;
  size: number;
  /** It changes when the file does. */
  signature: string;
}

function refused(entry: string, why: string): OmhError {
  return new OmhError("invalid_settings", `carry_in cannot take ${entry}: ${why}`, {
    remedy: "List only untracked paths inside the checkout. To see where it is set: omh repo",
  });
}

export function normalEntry(entry: string): string {
  if (isAbsolute(entry) || entry.startsWith("~")) throw refused(entry, "it is not relative to the checkout");
  const parts = entry.split("/").filter((part) => part !== "" && part !== ".");
  if (parts.includes("..")) throw refused(entry, "it has .. in it");
  if (parts.length === 0) throw refused(entry, "it is the whole checkout");
  if (parts.some((part) => part.toLowerCase() === ".git"))
    throw refused(entry, "it is part of a git repository");
  if (/[\n\r]/.test(entry)) throw refused(entry, "it has a line break in it");
  return parts.join("/");
}

/** The files that `carry_in` names. It refuses a bad entry before anything has been copied. */
export function listOriginals(
  root: string,
  entries: readonly string[],
): { files: Original[]; missing: string[] } {
  const normal = entries.map(normalEntry);
  const missing = normal.filter((entry) => !existsSync(join(root, entry)));
  const files = new Map<string, Original>();
  let bytes = 0;
  const visit = (path: string, above: string[]) => {
    if (!existsSync(join(root, path))) return;
    const file = realpathSync(join(root, path));
    if (!isUnder(file, root)) throw refused(path, "a symbolic link leads out of the checkout");
    if (file === root || isUnder(file, join(root, ".git")))
      throw refused(path, "a symbolic link leads to the repository");
    const stats = statSync(file);
    if (stats.isDirectory() && !above.includes(file)) {
      for (const name of readdirSync(file))
        if (name !== ".git") visit(posix.join(path, name), [...above, file]);
    }
    if (!stats.isFile() || files.has(path)) return;
    const { size, mode, mtimeMs, ctimeMs, ino } = stats;
    files.set(path, {
      path,
      file,
      size,
      mode: (mode & 0o777) | 0o600,
      signature: `${size} ${mtimeMs} ${ctimeMs} ${ino}`,
    });
    bytes += size;
    if (files.size <= MAX_FILES && bytes <= MAX_MEGABYTES << 20) return;
    throw new OmhError(
      "limit_exceeded",
      `carry_in is over its limit of ${MAX_FILES} files and ${MAX_MEGABYTES} MB, at ${path}`,
      {
        remedy: "Carry only secrets and local settings, and let setup make the rest: omh why setup",
      },
    );
  };
  for (const entry of normal) visit(entry, []);
  return { files: [...files.values()], missing };
}
