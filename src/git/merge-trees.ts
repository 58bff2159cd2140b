import { GitError, runGit } from "./run.ts";
import type { ObjectStore } from "./scratch.ts";

/** Git's own merge, renames and all, with no work tree and no driver. Conflicted paths are raw strings. */
export async function mergeCommits(
  store: ObjectStore,
  ours: string,
  theirs: string,
): Promise<{ tree: string; conflicts: string[]; isClean: boolean }> {
  const args = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs];
  const { code, stdout } = await runGit(store, args, { allow: [1] });
  const [tree, ...conflicts] = stdout.toString("latin1").split("\0").slice(0, -1);
  if (!tree) throw new GitError("merge-tree", `${ours} and ${theirs} could not be merged`);
  // A folder that was renamed in two ways conflicts with no file to name.
  return { tree, conflicts, isClean: code === 0 };
}
