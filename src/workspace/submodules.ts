import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Reporter } from "../core/reporter.ts";
import type { Session } from "../core/session.ts";
import { shellQuote } from "../core/text.ts";
import { inFolder, kindAt } from "../core/untrusted.ts";
import { addToIndex, idOf, indexLines, isGitlink, writeTree } from "../git/changes.ts";
import { historyOf } from "../git/layout.ts";
import type { Ledger } from "../git/ledger.ts";
import { foldersAbove, textOf } from "../git/raw.ts";
import { commonDirOf } from "../git/repo.ts";
import { type GitLocation, git, gitFields } from "../git/run.ts";
import type { ObjectStore, Scratch } from "../git/scratch.ts";
import { packInto, release } from "../git/transfer.ts";

/** A submodule's files lie in its folder with no repository, so the sandbox's git sees the gitlink alone. */

type Submodules = Ledger["submodules"];

function parsed(fields: string[]): Map<string, string> {
  const pairs = fields.map((field) => /^(\d+) \w+ (\w+)\t(.*)$/s.exec(field) ?? []);
  return new Map(pairs.map(([, mode, id, path = ""]) => [path, `${mode} ${id}`]));
}

/** The commit of each submodule of a tree, by raw path. It lists no file. */
export async function gitlinksIn(place: GitLocation, tree: string): Promise<Map<string, string>> {
  const folders = parsed(await gitFields(place, ["ls-tree", "-r", "-d", "-z", "--full-tree", tree]));
  return new Map([...folders].flatMap(([path, entry]) => (isGitlink(entry) ? [[path, idOf(entry)]] : [])));
}

/** What a tree has at some raw paths, folders included. */
export async function entriesAt(
  place: GitLocation,
  tree: string,
  paths: string[],
): Promise<Map<string, string>> {
  if (paths.length === 0) return new Map();
  return parsed(await gitFields(place, ["ls-tree", "-z", "--full-tree", tree, "--", ...paths.map(textOf)]));
}

/** `tree` as the worktree has it: with the submodules' files, unless it has ordinary ones in their place. */
export async function withSubmodules(
  scratch: Scratch,
  store: ObjectStore,
  tree: string,
  submodules: Submodules,
): Promise<string> {
  const all = Object.keys(submodules);
  if (all.length === 0) return tree;
  const found = await entriesAt(store, tree, all);
  const paths = all.filter((path) => !found.has(path) || isGitlink(found.get(path)));
  const place = { ...store, index: scratch.path() };
  await git(place, ["read-tree", tree]);
  await addToIndex(
    place,
    indexLines(
      paths.map((path) => ({ path, after: undefined })),
      tree,
    ),
  );
  for (const path of paths)
    await git(place, ["read-tree", "-i", `--prefix=${textOf(path)}/`, submodules[path] as string]);
  return writeTree(place);
}

/**
 * Gives the sandbox the files of submodules, and of those inside them, from the checkout's own clones. The commits
 * must be the user's: one that an agent named could be any that a clone holds.
 */
export async function shareSubmodules(
  scratch: Scratch,
  gitlinks: Map<string, string>,
  reporter: Reporter,
  above = "",
): Promise<Submodules> {
  const { session } = scratch;
  const history = historyOf(session, "objects");
  const trees: Submodules = {};
  for (const [path, commit] of gitlinks) {
    const whole = textOf(above + path);
    const checkout = join(session.repo.root, whole);
    const clone = scratch.store(
      existsSync(join(checkout, ".git")) ? [join(commonDirOf(checkout), "objects")] : [],
    );
    const tree = await git(clone, ["rev-parse", "-q", "--verify", `${commit}^{tree}`], { allow: [1] });
    if (!tree) {
      reporter.warn(
        `the submodule ${whole} is left out, because your checkout lacks its commit. For the next session: git submodule update --init --recursive -- ${shellQuote(whole)}`,
      );
      trees[path] = await writeTree(clone);
      continue;
    }
    await packInto(clone, [tree], ["--revs"]);
    release(clone, history);
    const inner = await shareSubmodules(scratch, await gitlinksIn(clone, tree), reporter, `${above}${path}/`);
    const store = scratch.given();
    trees[path] = await withSubmodules(scratch, store, tree, inner);
    release(store, history);
  }
  return trees;
}

/** Git takes a submodule that has no folder for deleted, and one that was left out has no file to make one. */
export function makeSubmoduleFolders({ worktree }: Session, submodules: Submodules): void {
  for (const path of Object.keys(submodules)) {
    const isFree = [...foldersAbove(path), path].every((part) =>
      [undefined, "folder"].includes(kindAt(worktree, part)),
    );
    if (isFree) inFolder(worktree, textOf(path), () => {}, true);
  }
}
