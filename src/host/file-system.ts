import { chmodSync, existsSync, lstatSync, mkdtempSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "../core/errors.ts";
import { makeDirectory, removeAll } from "../core/files.ts";

/** What a file system does to names, modes and links. */
export interface FileSystemTraits {
  ignoresCase: boolean;
  /** Whether a letter with an accent is one name however it is encoded, as on a Mac. */
  ignoresNormalization: boolean;
  keepsModes: boolean;
  makesLinks: boolean;
}

const NAME = "Probe-\u00e4";
const UNSUPPORTED = ["EPERM", "EACCES", "ENOSYS", "ENOTSUP", "EINVAL"];

/** A full disk says nothing about what the file system can do, so that stays an error. */
function works(attempt: () => boolean): boolean {
  try {
    return attempt();
  } catch (error) {
    if (UNSUPPORTED.includes(codeOf(error) ?? "")) return false;
    throw error;
  }
}

/** Tries a new folder in `parent`, as `git init` does. It must be one that no sandbox can write. */
export function probeFileSystem(parent: string): FileSystemTraits {
  makeDirectory(parent);
  const folder = mkdtempSync(join(parent, ".probe-"));
  const [file, link] = [join(folder, NAME), join(folder, "link")];
  const isExecutableAfter = (mode: number) => {
    chmodSync(file, mode);
    return (lstatSync(file).mode & 0o100) !== 0;
  };
  try {
    writeFileSync(file, "");
    return {
      ignoresCase: existsSync(join(folder, NAME.toLowerCase())),
      ignoresNormalization: existsSync(join(folder, NAME.normalize("NFD"))),
      keepsModes: works(() => isExecutableAfter(0o700) && !isExecutableAfter(0o600)),
      makesLinks: works(() => {
        symlinkSync(NAME, link);
        return lstatSync(link).isSymbolicLink();
      }),
    };
  } finally {
    removeAll(folder);
  }
}
