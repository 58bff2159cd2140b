import { existsSync } from "node:fs";
import { join } from "node:path";
import { OmhError } from "../core/errors.ts";
import { readText, writeAtomic } from "../core/files.ts";
import type { Session } from "../core/session.ts";
import { kindAt } from "../core/untrusted.ts";
import { addToIndex, type Edit, indexLines, writeTree } from "../git/changes.ts";
import { copyIndex, editIndex, hostViewOf } from "../git/layout.ts";
import { writePlaceholder } from "../git/objects.ts";
import { nulSeparated } from "../git/raw.ts";
import { GitError, type GitLocation, git, gitFields, PATIENCE_MS, runGit } from "../git/run.ts";
import type { ObjectStore, Scratch } from "../git/scratch.ts";
import { hideSparse } from "./sparse.ts";

/** How the worktree differs from some tree, in raw paths. */
export interface Edits {
  tracked: string[];
  untracked: string[];
  /** Folders that are repositories themselves. */
  nested: string[];
}

function requireWorktree(session: Session): void {
  if (existsSync(session.worktree)) return;
  throw new OmhError("branch_changed", `the worktree of ${session.id} is gone`, {
    remedy: `A launch makes it again from the sandbox's commits: omh ${session.id} shell`,
  });
}

const placeholder = (session: Session, tree: string) => writePlaceholder(hostViewOf(session).objects, tree);

/** Records that the host view's index holds `tree`. */
export function markHostView(session: Session, tree: string): void {
  writeAtomic(join(hostViewOf(session).gitDir, "HEAD"), `${placeholder(session, tree)}\n`);
}

/** An index of `tree` that still knows which files on disk are unchanged. */
export async function indexOf(
  scratch: Scratch,
  source: GitLocation,
  tree: string,
  sparse?: string,
  known = hostViewOf(scratch.session).index,
): Promise<string> {
  const index = scratch.path();
  if (existsSync(known)) copyIndex(known, index);
  await editIndex(index, async () => {
    await git({ ...source, index }, ["read-tree", "-i", "--reset", tree], { timeoutMs: PATIENCE_MS });
    await hideSparse(scratch, { ...source, index }, sparse, tree);
  });
  return index;
}

export function isAimedAt(session: Session, tree: string): boolean {
  const hostView = hostViewOf(session);
  return (
    existsSync(hostView.index) &&
    readText(join(hostView.gitDir, "HEAD")) === `${placeholder(session, tree)}\n`
  );
}

/** Makes the host view compare the worktree with `tree`, which `source` holds. */
async function pointHostView(
  scratch: Scratch,
  source: GitLocation,
  tree: string,
  sparse: string | undefined,
): Promise<void> {
  const { session } = scratch;
  const hostView = hostViewOf(session);
  if (isAimedAt(session, tree)) return;
  const index = await indexOf(scratch, source, tree, sparse);
  await editIndex(index, () => writeTree({ ...hostView, index }));
  copyIndex(index, hostView.index);
  markHostView(session, tree);
}

const STATUS = ["status", "--porcelain=v2", "-z", "--branch", "--no-renames", "--ignore-submodules=all"];

/**
 * One `git status`, or undefined if the host view does not point at `tree`. A quick look trusts git's record of
 * unchanged folders and does not wait long. Submodules are ignored because git would run itself inside them.
 */
export async function lookAtWorktree(
  session: Session,
  tree: string,
  quick = false,
): Promise<Edits | undefined> {
  requireWorktree(session);
  const { stdout, stderr } = await runGit({ ...hostViewOf(session), workTree: session.worktree }, STATUS, {
    config: ["status.showUntrackedFiles=all", "core.untrackedCache=true", `core.preloadIndex=${!quick}`],
    env: quick ? {} : { GIT_DISABLE_UNTRACKED_CACHE: "1" },
    timeoutMs: quick ? 10_000 : PATIENCE_MS,
  });
  if (/could not open directory|Permission denied/.test(stderr)) throw new GitError("status", stderr);
  const edits: Edits = { tracked: [], untracked: [], nested: [] };
  for (const field of stdout.toString("latin1").split("\0")) {
    if (field.startsWith("# branch.oid ") && !field.endsWith(placeholder(session, tree))) return undefined;
    if (/^1 [^.]/.test(field)) return undefined;
    const path = /^(?:\? |1(?: \S+){7} )(.*)/s.exec(field)?.[1];
    if (path?.endsWith("/")) edits.nested.push(path.slice(0, -1));
    else if (path) (field.startsWith("?") ? edits.untracked : edits.tracked).push(path);
  }
  return edits;
}

export async function editsAgainst(
  scratch: Scratch,
  source: GitLocation,
  tree: string,
  sparse: string | undefined,
  quick = false,
): Promise<Edits> {
  // Another omh may point the host view elsewhere between the two steps.
  for (let attempt = 0; attempt < 5; attempt++) {
    await pointHostView(scratch, source, tree, sparse);
    const edits = await lookAtWorktree(scratch.session, tree, quick);
    if (edits) return edits;
    writeAtomic(join(hostViewOf(scratch.session).gitDir, "HEAD"), "ref: refs/none\n");
  }
  throw new OmhError("busy", `the files of ${scratch.session.id} could not be compared with its commits`, {
    remedy: "Run the command again.",
  });
}

/** Those of the worktree's raw paths that git ignores, with `patterns` as the user's own file of them. */
export async function ignoredAmong(session: Session, paths: string[], patterns = ""): Promise<Set<string>> {
  if (paths.length === 0) return new Set();
  const hostView = hostViewOf(session);
  const file = join(hostView.gitDir, "agent-excludes");
  if (patterns && readText(file) !== patterns) writeAtomic(file, patterns);
  const ignored = await gitFields(
    { ...hostView, workTree: session.worktree },
    ["check-ignore", "--no-index", "-z", "--stdin"],
    {
      // This command takes no literal pathspec, and a name that starts with a colon would be read as a pattern.
      input: nulSeparated(paths.map((path) => `./${path}`)),
      env: { GIT_LITERAL_PATHSPECS: "0" },
      config: patterns ? [`core.excludesFile=${file}`] : [],
      allow: [1],
      timeoutMs: PATIENCE_MS,
    },
  );
  return new Set(ignored.map((path) => path.slice(2)));
}

/** The files and folders that git ignores in the worktree, as raw paths. The host view must point at a tree. */
export async function listIgnored(session: Session): Promise<string[]> {
  const args = [
    "ls-files",
    "-z",
    "--others",
    "--ignored",
    "--exclude-standard",
    "--directory",
    "--no-empty-directory",
  ];
  const paths = await gitFields({ ...hostViewOf(session), workTree: session.worktree }, args, {
    timeoutMs: PATIENCE_MS,
  });
  return paths.map((path) => path.replace(/\/$/, ""));
}

/** Hashes the named files of a work tree into its index, and returns the tree. */
export async function stageFiles(
  place: GitLocation,
  paths: string[],
  config: string[] = [],
): Promise<string> {
  const files = new Set(paths.filter((path) => kindAt(place.workTree as string, path) === "file"));
  const gone = paths.filter((path) => !files.has(path));
  if (gone.length > 0) {
    await git(place, ["update-index", "-z", "--force-remove", "--stdin"], {
      input: nulSeparated(gone),
      config,
    });
  }
  await git(place, ["update-index", "-z", "--add", "--replace", "--remove", "--stdin"], {
    input: nulSeparated([...files]),
    config,
    timeoutMs: 10 * PATIENCE_MS,
  });
  return writeTree(place);
}

/** The worktree as a tree in `store`: `tree` with some entries set, and then the files of `paths` read from the disk. */
export async function snapshot(
  scratch: Scratch,
  store: ObjectStore,
  tree: string,
  paths: string[],
  entries: Edit[] = [],
): Promise<string> {
  if (paths.length + entries.length === 0) return tree;
  // A fresh index knows of no unchanged file and no hidden one, so each named file is really read.
  const place = { ...store, index: scratch.path(), workTree: scratch.session.worktree };
  await git(place, ["read-tree", tree], { timeoutMs: PATIENCE_MS });
  await addToIndex(place, indexLines(entries, tree));
  return stageFiles(place, paths);
}
