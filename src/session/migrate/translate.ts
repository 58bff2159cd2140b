import { diffTrees, type Edit, editTree } from "../../git/changes.ts";
import { type Commit, IF_PRESENT, independent, readCommits, treeOf } from "../../git/commits.ts";
import { writeCommit } from "../../git/objects.ts";
import { rawOf, underAny } from "../../git/raw.ts";
import type { ObjectStore, Scratch } from "../../git/scratch.ts";
import type { OldLedger, OldSync } from "./format-1.ts";

/** Making a format 1 sandbox's commits again, on the user's own history. */

export interface Translator {
  scratch: Scratch;
  /** It takes the new commits. `reader` has the user's objects and the old trees too. */
  store: ObjectStore;
  reader: ObjectStore;
  old: OldLedger;
  /** The sandbox's commits since the seed, each after its parents. */
  commits: Commit[];
  /** The syncs that become merges. */
  merged: OldSync[];
}

/** What each old commit has become. */
export type Translation = Map<string, { id: string; tree: string }>;

/** Trunk's own form of the files that a sync took unchanged, and of those that the sandbox was not shown. */
async function storedEdits({ reader }: Translator, { from, to }: OldSync, edits: Edit[]): Promise<Edit[]> {
  const [plain, stored] = await Promise.all([
    diffTrees(reader, from.tree, to.tree),
    diffTrees(reader, from.commit, to.commit),
  ]);
  const shown = new Map(plain.map(({ path, after }) => [path, after]));
  const taken = new Map(edits.map(({ path, after }) => [path, after]));
  return stored.filter(
    ({ path }) => !shown.has(path) || (taken.has(path) && taken.get(path) === shown.get(path)),
  );
}

/** The tree that has the commit's changes to `reference` on what that has become. */
async function treeFor(
  translator: Translator,
  commit: Commit,
  reference: string,
  onto: string,
  syncs: OldSync[],
) {
  const { scratch, store, reader, old } = translator;
  const before =
    translator.commits.find(({ id }) => id === reference)?.tree ?? (await treeOf(reader, reference));
  const isStored = ({ to }: OldSync) => treeOf(reader, to.commit).then((tree) => tree === to.tree);
  if (before === onto && !(await Promise.all(syncs.map(isStored))).includes(false))
    return { tree: commit.tree, before };
  const isInSubmodule = underAny(old.submodules);
  const edits = new Map(
    (await diffTrees(reader, before, commit.tree))
      .filter(({ path }) => !isInSubmodule(path))
      .map((edit): [string, Edit] => [edit.path, edit]),
  );
  for (const sync of syncs)
    for (const edit of await storedEdits(translator, sync, [...edits.values()])) edits.set(edit.path, edit);
  return { tree: await editTree(scratch, store, onto, [...edits.values()]), before };
}

const TURN_BASE = /^Base: (\w+)$/m;

/** Adds to `made` each commit that descends from one in it. Any other parent is looked up in `fallback`. */
export async function translate(
  translator: Translator,
  made: Translation,
  fallback?: Translation,
): Promise<Translation> {
  const { scratch, store, reader, old, commits, merged } = translator;
  const find = (id: string) => made.get(id) ?? fallback?.get(id);
  const isTurn = ({ author }: Commit) => author.includes("<turn@omh.invalid>");
  // A snapshot holds files as they were on some commit, so it is made after all of those.
  for (const commit of [...commits.filter((each) => !isTurn(each)), ...commits.filter(isTurn)]) {
    const reference = (isTurn(commit) && TURN_BASE.exec(commit.message)?.[1]) || commit.parents[0] || "";
    const onto = find(reference);
    if (made.has(commit.id) || !onto || !commit.parents.some((parent) => made.has(parent))) continue;

    const syncs = merged.filter(({ marker }) => marker === commit.id);
    const { tree, before } = await treeFor(translator, commit, reference, onto.tree, syncs);
    const own = commit.parents.map((parent) => find(parent)?.id ?? parent);
    const added =
      syncs.length > 0 ? await independent(reader, [...own, ...syncs.map(({ to }) => to.commit)]) : [];
    const parents = [...new Set([...own, ...added])];
    const landed = old.landed[commit.id];
    const isMarker = old.markers.includes(commit.id);
    if (
      parents.length === 1 &&
      tree === onto.tree &&
      !isTurn(commit) &&
      (isMarker || commit.tree !== before)
    ) {
      // All that it changed had landed already, as uncommitted files.
      made.set(commit.id, onto);
    } else if (landed && (await standsFor(translator, landed, tree, parents)))
      made.set(commit.id, { id: landed, tree });
    else {
      const name = syncs.at(-1)?.name;
      const message =
        isMarker && name
          ? rawOf(`Merge ${name} into ${scratch.session.branch}`)
          : commit.message.replace(TURN_BASE, (line) => (isTurn(commit) ? `Base: ${onto.id}` : line));
      made.set(commit.id, { id: writeCommit(store.objects, { ...commit, tree, parents, message }), tree });
    }
  }
  return made;
}

/** Whether a commit on the branch has these very files, and these parents. */
async function standsFor(
  { reader }: Translator,
  landed: string,
  tree: string,
  parents: string[],
): Promise<boolean> {
  const [found] = await readCommits(reader, [IF_PRESENT, "-1", landed]);
  return found?.tree === tree && `${found.parents}` === `${parents}`;
}
