import { join } from "node:path";
import { OmhError } from "../core/errors.ts";
import { kindAt, placeUntrusted, writeUntrusted } from "../core/untrusted.ts";
import { type Change, diffTrees, type Edit } from "./changes.ts";
import type { MarkedFile, Sync } from "./ledger.ts";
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
  /** `before`, but with the session's own version of each file that was still in conflict. */
  checkpoint: string;
  /** `after`, but with the session's own version of each conflicted file. */
  settled: string;
  changes: Change[];
  /** Those of an earlier sync too, if they still stand. */
  conflicts: MarkedFile[];
  /** Raw paths at which the merge has conflicted with the markers themselves. Such a merge is not fit to write. */
  tangled: string[];
}

/** A file that still has the markers of an earlier sync, with its entries in the sandbox's HEAD and on disk. */
export type OpenConflict = Change & { record: MarkedFile | undefined };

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

/** The conflicts that can be made afresh: nobody has begun on them, and this move carries on from their sync. */
async function renewable(store: Store, { from, to }: Move, open: OpenConflict[]): Promise<MarkedFile[]> {
  if (open.length === 0) return [];
  const moved = new Map((await diffTrees(store, from.tree, to.tree)).map((change) => [change.path, change]));
  return open.flatMap(({ path, before, after, record }) => {
    const trunks = moved.get(path);
    const isUntouched = record?.own && record.own === before && record.written === after;
    return isUntouched && trunks && [trunks.before, trunks.after].includes(record.theirs) ? record : [];
  });
}

export function mergeIntoFiles(
  scratch: Scratch,
  store: Store,
  files: string,
  move: Move,
  open: OpenConflict[],
): Promise<FileMerge> {
  return withReader(store, async (reader) => {
    const treeAt = (id: string) => Tree.at(reader, id);
    const edited = async (id: string, edits: Edit[]) => {
      const pack = new PackWriter(id);
      const tree = (await treeAt(id).with(edits)).write(pack);
      await pack.flush(store);
      return tree;
    };
    const renewed = await renewable(store, move, open);
    const backTo = (side: "own" | "base") => renewed.map((file) => ({ path: file.path, after: file[side] }));
    const [ours, fork] = [await edited(files, backTo("own")), await edited(move.from.tree, backTo("base"))];
    const merged = await mergeMove(scratch, store, ours, { ...move, from: { ...move.from, tree: fork } });
    const changes = await diffTrees(store, files, merged.tree);
    await requireRoom(scratch, treeAt(files), changes);

    const sides = [fork, ours, move.to.tree, merged.tree].map(treeAt);
    const describe = async (path: string): Promise<MarkedFile> => {
      const [base, own, theirs, written] = await Promise.all(sides.map((tree) => tree.get(path)));
      return { path, base, own, theirs, written };
    };
    const isRenewed = new Set(renewed.map(({ path }) => path));
    const standing = open.filter(({ path }) => !isRenewed.has(path));
    const conflicted = new Set(merged.conflicts);
    const conflicts = await Promise.all([...conflicted].map(describe));
    const tangled: string[] = [];
    for (const { path, record } of standing) {
      const now = await describe(path);
      if (conflicted.has(path) || !now.written) tangled.push(path);
      conflicts.push(record ?? { ...now, own: undefined });
      conflicted.add(path);
    }
    const checkpoint = await edited(
      files,
      open.map(({ path, before }) => ({ path, after: before })),
    );
    const clean = changes.filter(({ path }) => !conflicted.has(path));
    const settled = await edited(checkpoint, clean);
    return { before: files, after: merged.tree, checkpoint, settled, changes, conflicts, tangled };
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
