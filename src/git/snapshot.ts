import { existsSync } from "node:fs";
import { join } from "node:path";
import { OmhError } from "../core/errors.ts";
import { readText, writeAtomic } from "../core/files.ts";
import type { Session } from "../core/session.ts";
import { kindAt } from "../core/untrusted.ts";
import { PATIENCE_MS } from "./history.ts";
import { copyIndex, lensOf } from "./layout.ts";
import { writeCommit } from "./objects.ts";
import { nulSeparated } from "./raw.ts";
import { GitError, git, type Place, runGit } from "./run.ts";
import type { Scratch, Store } from "./scratch.ts";

/** How the worktree differs from some tree, in raw paths. */
export interface Edits {
  paths: string[];
  /** Folders that are repositories themselves. */
  nested: string[];
}

function requireWorktree(session: Session): void {
  if (existsSync(session.worktree)) return;
  throw new OmhError(`the worktree of ${session.id} is gone`, {
    remedy: `A launch makes it again from the sandbox's commits: omh ${session.id} shell`,
  });
}

const standIn = (session: Session, tree: string) =>
  writeCommit(lensOf(session).objects, { tree, message: "The lens", seconds: 0 });

/** Records that the lens's index holds `tree`. */
export function markLens(session: Session, tree: string): void {
  writeAtomic(join(lensOf(session).gitDir, "HEAD"), `${standIn(session, tree)}\n`);
}

/** An index of `tree` that still knows which files on disk are unchanged. */
export async function indexOf(scratch: Scratch, source: Place, tree: string): Promise<string> {
  const index = scratch.path();
  const { index: known } = lensOf(scratch.session);
  if (existsSync(known)) copyIndex(known, index);
  await git({ ...source, index }, ["read-tree", "-i", "--reset", tree]);
  return index;
}

/** Makes the lens compare the worktree with `tree`, which `source` holds. */
async function aimLens(scratch: Scratch, source: Place, tree: string): Promise<void> {
  const { session } = scratch;
  const lens = lensOf(session);
  if (existsSync(lens.index) && readText(join(lens.gitDir, "HEAD")) === `${standIn(session, tree)}\n`) return;
  const index = await indexOf(scratch, source, tree);
  await git({ ...lens, index }, ["write-tree", "--missing-ok"]);
  copyIndex(index, lens.index);
  markLens(session, tree);
}

const STATUS = ["status", "--porcelain=v2", "-z", "--branch", "--no-renames", "--ignore-submodules=all"];

/**
 * One `git status`, or undefined if the lens is not aimed at `tree`. A quick look trusts git's record of
 * unchanged folders and does not wait long. Submodules are ignored because git would run itself inside them.
 */
export async function lookAtWorktree(
  session: Session,
  tree: string,
  quick = false,
): Promise<Edits | undefined> {
  requireWorktree(session);
  const { stdout, stderr } = await runGit({ ...lensOf(session), workTree: session.worktree }, STATUS, {
    config: ["status.showUntrackedFiles=all", "core.untrackedCache=true", `core.preloadIndex=${!quick}`],
    env: quick ? {} : { GIT_DISABLE_UNTRACKED_CACHE: "1" },
    timeoutMs: quick ? 10_000 : PATIENCE_MS,
  });
  if (/could not open directory|Permission denied/.test(stderr)) throw new GitError("status", stderr);
  const edits: Edits = { paths: [], nested: [] };
  for (const field of stdout.toString("latin1").split("\0")) {
    if (field.startsWith("# branch.oid ") && !field.endsWith(standIn(session, tree))) return undefined;
    if (/^1 [^.]/.test(field)) return undefined;
    const path = /^(?:\? |1(?: \S+){7} )(.*)/s.exec(field)?.[1];
    if (path) (path.endsWith("/") ? edits.nested : edits.paths).push(path.replace(/\/$/, ""));
  }
  return edits;
}

export async function editsAgainst(
  scratch: Scratch,
  source: Place,
  tree: string,
  quick = false,
): Promise<Edits> {
  // Another omh may aim the lens elsewhere between the two steps.
  for (let attempt = 0; attempt < 5; attempt++) {
    await aimLens(scratch, source, tree);
    const edits = await lookAtWorktree(scratch.session, tree, quick);
    if (edits) return edits;
    writeAtomic(join(lensOf(scratch.session).gitDir, "HEAD"), "ref: refs/none\n");
  }
  throw new OmhError(`the files of ${scratch.session.id} could not be compared with its commits`, {
    remedy: "Run the command again.",
  });
}

/** Hashes the named files of a work tree into its index, and returns the tree. */
export async function stageFiles(place: Place, paths: string[], config: string[] = []): Promise<string> {
  const files = new Set(paths.filter((path) => kindAt(place.workTree as string, path) === "file"));
  const gone = paths.filter((path) => !files.has(path));
  if (gone.length > 0) {
    await git(place, ["update-index", "-z", "--force-remove", "--stdin"], { input: nulSeparated(gone) });
  }
  await git(place, ["update-index", "-z", "--add", "--replace", "--remove", "--stdin"], {
    input: nulSeparated([...files]),
    config,
    timeoutMs: 10 * PATIENCE_MS,
  });
  return git(place, ["write-tree"]);
}

/** The worktree as a tree in `store`: `tree` with the edited files read from the disk. */
export async function snapshot(
  scratch: Scratch,
  store: Store,
  tree: string,
  paths: string[],
): Promise<string> {
  if (paths.length === 0) return tree;
  const index = await indexOf(scratch, store, tree);
  return stageFiles({ ...store, index, workTree: scratch.session.worktree }, paths);
}
