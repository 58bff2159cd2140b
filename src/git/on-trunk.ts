import { allDone } from "../core/all-done.ts";
import { diffTrees } from "./changes.ts";
import { type Commit, mergeBase, readChanges, readCommits } from "./commits.ts";
import { type GitLocation, git, gitLines, lines, runGit, startGit } from "./run.ts";

const MAX_SQUASH_SEARCH = 500;

/** An id for the patch of each commit, or of each pair of a commit and another parent for it. Whitespace counts. */
async function patchIds(store: GitLocation, commits: string[]): Promise<string[]> {
  const args = ["diff-tree", "--stdin", "-p", "--full-index", "--no-renames"];
  const patches = startGit(store, args, { input: lines(commits) });
  const [ids] = await allDone([
    gitLines(store, ["patch-id", "--verbatim"], { input: patches.child.stdout }),
    patches.done,
  ]);
  return ids.map((line) => line.slice(0, line.indexOf(" ")));
}

/** Whether trunk provably holds all of a branch's changes: merged, rebased or squashed. `store` takes the trial merge. */
export async function isOnTrunk(store: GitLocation, tip: string, trunk: string): Promise<boolean> {
  const fork = await mergeBase(store, tip, trunk);
  if (fork === tip) return true;
  if (!fork || fork === trunk) return false;
  const [changes, since] = await Promise.all([
    diffTrees(store, fork, tip),
    readCommits(store, [`-${MAX_SQUASH_SEARCH}`, "--no-merges", trunk, `^${fork}`]),
  ]);
  const changesOf = await readChanges(store, since);
  const touched = new Set(since.flatMap((commit) => changesOf(commit)).map(({ path }) => path));
  if (changes.length === 0 || !changes.every(({ path }) => touched.has(path))) return false;

  const merged = await runGit(store, ["merge-tree", "--write-tree", trunk, tip], { allow: [1, 128] });
  const trunkTree = await git(store, ["rev-parse", `${trunk}^{tree}`]);
  if (merged.code === 0 && merged.stdout.toString().trim() === trunkTree) return true;

  const hasSamePaths = (commit: Commit) =>
    changesOf(commit).length === changes.length &&
    changesOf(commit).every(({ path }, at) => path === changes[at]?.path);
  const candidates = since.filter(hasSamePaths).map(({ id }) => id);
  if (candidates.length === 0) return false;
  const [wanted, ...found] = await patchIds(store, [`${tip} ${fork}`, ...candidates]);
  return found.includes(wanted ?? "");
}
