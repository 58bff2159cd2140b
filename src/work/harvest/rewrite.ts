import { setImmediate } from "node:timers/promises";
import { type Change, type Edit, type Entry, editTree, pathsOf } from "../../git/changes.ts";
import { type ChangesOf, type Commit, ownChanges, treeOf } from "../../git/commits.ts";
import { type Identity, isStandIn } from "../../git/identity.ts";
import type { ObjectStore, Scratch } from "../../git/scratch.ts";

/** Making other commits, where the agent's own cannot land as they are. */

/** For each commit, the raw paths at which the branch must have something else. */
export type Substitutes = Map<string, Map<string, Entry>>;

/**
 * `substitute` is asked about each change that a commit makes, and is told what the branch has there until then.
 * Its answer holds for the later commits too, up to the next change of that path.
 */
export async function findSubstitutes(
  commits: Commit[],
  changesOf: ChangesOf,
  substitute: (change: Change, earlier: Entry) => Entry | Promise<Entry>,
): Promise<Substitutes> {
  const all: Substitutes = new Map();
  for (const commit of commits) {
    const own = new Map<string, Entry>();
    for (const [at, parent] of [...commit.parents.entries()].reverse()) {
      const inherited = all.get(parent);
      if (!inherited?.size) continue;
      const changed = new Set(pathsOf(changesOf(commit, at)));
      for (const [path, entry] of inherited) if (!changed.has(path)) own.set(path, entry);
    }
    const ofFirst = all.get(commit.parents[0] ?? "");
    for (const change of ownChanges(commit, changesOf)) {
      const entry = await substitute(
        change,
        ofFirst?.has(change.path) ? ofFirst.get(change.path) : change.before,
      );
      if (entry !== change.after) own.set(change.path, entry);
    }
    all.set(commit.id, own);
  }
  return all;
}

export const editsFor = (substitutes: Substitutes, commit: string): Edit[] =>
  [...(substitutes.get(commit) ?? [])].map(([path, after]) => ({ path, after }));

export interface Rewriting {
  scratch: Scratch;
  /** It has the commits, and takes the new ones. */
  store: ObjectStore;
  identity: Identity;
  substitutes: Substitutes;
  /** Commits that have been on the branch before, and so have their signature. */
  signed: ReadonlySet<string>;
  /** A commit of omh's own, which is left out if its substitutes leave it empty, and its final message. */
  draft?: { id: string; message: string | undefined } | undefined;
}

/** The new id of each commit that needs one. Most need none. */
export async function rewriteCommits(commits: Commit[], rewriting: Rewriting): Promise<Map<string, Commit>> {
  const { scratch, store, identity, substitutes, signed, draft } = rewriting;
  const made = new Map<string, Commit>();
  for (const commit of commits) {
    const { id, author, committer } = commit;
    const edits = editsFor(substitutes, id);
    const parents = commit.parents.map((parent) => made.get(parent)?.id ?? parent);
    const message = (id === draft?.id && draft.message) || commit.message;
    const isSame = edits.length === 0 && `${parents}` === `${commit.parents}` && message === commit.message;
    const lacksName = isStandIn(author) || isStandIn(committer);
    if (isSame && !lacksName && (!identity.signs || signed.has(id))) continue;

    const next = { ...commit, parents, message, tree: await editTree(scratch, store, commit.tree, edits) };
    const [only, second] = parents;
    const isEmpty = id === draft?.id && only && !second && (await treeOf(store, only)) === next.tree;
    made.set(id, { ...next, id: isEmpty ? only : await identity.commit(store, next) });
    // The session's lock is renewed only when the event loop gets a turn.
    await setImmediate();
  }
  return made;
}
