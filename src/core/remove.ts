import { execFile } from "node:child_process";
import { promisify } from "node:util";

const run = promisify(execFile);

/**
 * Removes a tree that a sandbox wrote, following no link. Go's cache, for one, has read-only folders. Node's own `rm`
 * holds every path in memory at once, and stops at a tree that is deeper than the longest path.
 */
export async function removeTree(path: string): Promise<void> {
  const remove = () => run("rm", ["-rf", "--", path]);
  await remove().catch(async () => {
    await run("chmod", ["-R", "--", "u+rwX", path]).catch(() => {});
    await remove();
  });
}
