import { execFile } from "node:child_process";
import { closeSync, constants, fsyncSync, openSync } from "node:fs";
import { open } from "node:fs/promises";
import { promisify } from "node:util";
import { context } from "./context.ts";
import { ignored } from "./debug.ts";
import { codeOf } from "./errors.ts";

/** After a power cut, a file that was not flushed can be empty, and a name in a folder that was not can be missing. */

/** `now` waits for the disk. `soon` only starts the flush, for a launch, which must not wait. */
export type Flush = "now" | "soon";

/** A FIFO would otherwise be waited for. */
const FLAGS = constants.O_RDONLY | constants.O_NONBLOCK;

/** Returns once a file's content, or a folder's names, are on the disk. */
export function flushNow(path: string): void {
  const descriptor = openSync(path, FLAGS);
  try {
    fsyncSync(descriptor);
  } catch (error) {
    // Some shared and network file systems cannot flush a folder.
    if (!["EINVAL", "ENOTSUP", "ENOSYS"].includes(codeOf(error) ?? "")) throw error;
    ignored(error);
  } finally {
    closeSync(descriptor);
  }
}

export function flushSoon(path: string): void {
  open(path, FLAGS)
    .then((file) => file.sync().finally(() => file.close()))
    .catch(ignored);
}

/** For more files than are worth flushing one by one. Only Linux can limit that to the file systems of `paths`. */
export async function flushFileSystems(paths: string[]): Promise<void> {
  await promisify(execFile)("sync", context().platform === "linux" ? ["-f", ...paths] : [], {
    env: context().env,
  });
}
