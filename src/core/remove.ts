import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { context } from "./context.ts";

/**
 * Arguments for `sh`, which paths follow. Go's cache, for one, has read-only folders. Node's own `rm` holds every path
 * in memory at once, and stops at a tree that is deeper than the longest path.
 */
export const REMOVAL = [
  "-c",
  'rm -rf -- "$@" 2>/dev/null || { chmod -R -- u+rwX "$@" 2>/dev/null; rm -rf -- "$@"; }',
  "sh",
];

/** Removes a tree that a sandbox wrote, following no link. */
export async function removeTree(path: string): Promise<void> {
  await promisify(execFile)("sh", [...REMOVAL, path], { env: context().env }).catch((error) => {
    throw new Error(error.stderr?.trim() || error.message, { cause: error });
  });
}
