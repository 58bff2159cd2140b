import { join } from "node:path";
import { OmhError } from "../core/errors.ts";
import { kindAt, placeUntrusted, writeUntrusted } from "../core/untrusted.ts";
import { type Change, diffTrees } from "./changes.ts";
import type { Sync } from "./ledger.ts";
import { mergeCommits } from "./merge-trees.ts";
import { withReader } from "./object-reader.ts";
import { writeCommit } from "./objects.ts";
import { PackWriter } from "./pack.ts";
import { foldersAbove, listed } from "./raw.ts";
import { installIndex } from "./repair.ts";
import { git } from "./run.ts";
import { objectFiles, type Scratch, type Store, shareFile, transfer } from "./scratch.ts";
import { indexOf } from "./snapshot.ts";
import { Tree } from "./tree.ts";

/** Trunk's changes merged into a session's files, as objects. Nothing has been written to the session yet. */
export interface FileMerge {
  /** The files before, and after, with conflict markers. */
  before: string;
  after: string;
  /** `after`, but with the session's own version of each conflicted file. */
  settled: string;
  changes: Change[];
  /** Raw paths. */
  conflicts: string[];
}

/** Git would overwrite an ignored file without a word. */
async function requireRoom({ session }: Scratch, before: Tree, changes: Change[]): Promise<void> {
  const taken: string[] = [];
  for (const { path } of changes.filter((change) => !change.before)) {
    const isTaken =
      kindAt(session.worktree, path) ||
      foldersAbove(path).some((way) => kindAt(session.worktree, way) === "file");
    if (isTaken && (await before.inTheWayOf(path)).length === 0) taken.push(path);
  }
  if (taken.length === 0) return;
  throw new OmhError(`the sync would overwrite files in ${session.id} that git ignores there`, {
    evidence: listed(taken),
    remedy: `Move them aside (omh ${session.id} shell), or take them off carry_in, then run the command again.`,
  });
}

type Move = Pick<Sync, "from" | "to"> & { label: string };

function mergeMove(scratch: Scratch, store: Store, files: string, { from, to, label }: Move) {
  const commitOf = (tree: string, message: string, ...parents: string[]) =>
    writeCommit(store.objects, { tree, parents, message });
  const fork = commitOf(from.tree, "Fork");
  const ours = { label: scratch.session.id, commit: commitOf(files, "Ours", fork) };
  return mergeCommits(scratch, store, ours, { label, commit: commitOf(to.tree, "Theirs", fork) });
}

/** The raw paths at which `files` lack a sync's changes, or may. */
export async function pathsLacking(
  scratch: Scratch,
  store: Store,
  files: string,
  sync: Omit<Sync, "marker">,
): Promise<string[]> {
  const { tree, conflicts } = await mergeMove(scratch, store, files, { ...sync, label: sync.name });
  return [...new Set([...conflicts, ...(await diffTrees(store, files, tree)).map(({ path }) => path)])];
}

export async function mergeIntoFiles(
  scratch: Scratch,
  store: Store,
  files: string,
  move: Move,
): Promise<FileMerge> {
  const { tree: after, conflicts } = await mergeMove(scratch, store, files, move);
  const conflicted = new Set(conflicts);
  const changes = await diffTrees(store, files, after);
  return withReader(store, async (reader) => {
    const before = Tree.at(reader, files);
    await requireRoom(scratch, before, changes);
    const pack = new PackWriter(files);
    const settled = (await before.with(changes.filter(({ path }) => !conflicted.has(path)))).write(pack);
    await pack.flush(store);
    return { before: files, after, settled, changes, conflicts };
  });
}

/** Gives the sandbox's repository a commit that omh made on top of `known`. Only while the sandbox cannot run. */
export async function handToSandbox(
  scratch: Scratch,
  store: Store,
  commit: string,
  known: string,
): Promise<void> {
  const parcel = scratch.store([]);
  await transfer(store, parcel, [commit, `^${known}`], ["--revs"]);
  for (const path of objectFiles(parcel)) {
    placeUntrusted(scratch.session.shadow, `objects/${path}`, (draft) =>
      shareFile(join(parcel.objects, path), draft),
    );
  }
}

export function setShadowRef({ session }: Scratch, ref: string, commit: string): void {
  writeUntrusted(session.shadow, ref, `${commit}\n`);
}

/** Writes the merged files, and an index in which the conflicted ones show as modified. Only while the sandbox cannot run. */
export async function writeMerge(
  scratch: Scratch,
  store: Store,
  { before, after, settled }: FileMerge,
): Promise<void> {
  const index = await indexOf(scratch, store, before);
  const place = { ...store, index, workTree: scratch.session.worktree };
  await git(place, ["update-index", "-q", "--ignore-submodules", "--refresh"], { allow: [1] });
  await git(place, ["read-tree", "-m", "-u", before, after]);
  await git({ ...store, index }, ["read-tree", "-i", "--reset", settled]);
  installIndex(scratch.session, index);
}
