import { OmhError } from "../../core/errors.ts";
import { diffTrees, editTree } from "../../git/changes.ts";
import { ancestry, boundaryOf, type Commit, independent, treeOf } from "../../git/commits.ts";
import type { Identity } from "../../git/identity.ts";
import { mergeCommits } from "../../git/merge-trees.ts";
import { writePlaceholder } from "../../git/objects.ts";
import type { ObjectStore, Scratch } from "../../git/scratch.ts";

/** What `git rebase -i` would make of the pending commits: the chosen ones first, and then the rest. */

export interface Pick<C extends Commit = Commit> {
  commit: C;
  /** Raw. It replaces the commit's own, or for one that melds, that of the commit it joins. */
  message?: string | undefined;
  melds?: boolean;
}

export class Conflict extends OmhError {
  constructor(
    readonly commit: Commit,
    readonly paths: string[],
  ) {
    super("conflict", `${commit.id} conflicts with the branch`);
  }
}

export interface Reordering {
  /** The last of the chosen commits. */
  tip: string;
  /** The others, oldest first, on top of it. */
  rest: Commit[];
  /** Which of the sandbox's commits each new one stands for. */
  sources: Map<string, string>;
}

interface Bench {
  scratch: Scratch;
  store: ObjectStore;
  identity: Identity;
  pending: Commit[];
}

type Top = { id: string; tree: string };

/** The commit's changes to its first parent, made to another tree. Renames are followed. */
async function replay({ store, pending }: Bench, commit: Commit, onto: string) {
  const [parent] = commit.parents;
  if (!parent) throw new Conflict(commit, []);
  const before = pending.find(({ id }) => id === parent)?.tree ?? (await treeOf(store, parent));
  if (before === onto) return { tree: commit.tree, conflicts: [], isClean: true };
  const fork = writePlaceholder(store.objects, before);
  return mergeCommits(
    store,
    writePlaceholder(store.objects, onto, fork),
    writePlaceholder(store.objects, commit.tree, fork),
  );
}

/** A merge of trunk stays one. A merge of the agent's own commits, which are in a line by now, does not. */
async function parentsOn({ store, pending }: Bench, commit: Commit, top: string): Promise<string[]> {
  if (commit.parents.length < 2) return [top];
  const reached = ancestry(pending, [commit.id]);
  const merged = boundaryOf(
    pending.filter(({ id }) => reached.has(id)),
    commit.id,
  );
  return [top, ...(await independent(store, [top, ...merged])).filter((id) => id !== top)];
}

/** Whether the picks are one commit with all that leads to it, as the agent made them. */
function isPrefix(pending: Commit[], picks: Pick[]): boolean {
  const reached = ancestry(
    pending,
    picks.slice(-1).map(({ commit }) => commit.id),
  );
  const due = pending.filter(({ id }) => reached.has(id));
  const isUnchanged = ({ commit, message, melds }: Pick, at: number) =>
    commit === due[at] && !message && !melds;
  return due.length === picks.length && picks.every(isUnchanged);
}

/** `onto` is where the picks go, and `head` the last of the pending commits. Its files do not change. */
export async function reorder(bench: Bench, picks: Pick[], onto: string, head: Top): Promise<Reordering> {
  const { scratch, store, identity, pending } = bench;
  const chosen = new Set(picks.map(({ commit }) => commit));
  const others = pending.filter((commit) => !chosen.has(commit));
  const sources = new Map<string, string>();
  if (isPrefix(pending, picks)) return { tip: (picks.at(-1) as Pick).commit.id, rest: others, sources };

  let top: Top = { id: onto, tree: await treeOf(store, onto) };
  const place = (source: Commit, changes: Partial<Commit>): Commit => {
    const next = { ...source, ...changes };
    const isSame =
      next.tree === source.tree &&
      `${next.parents}` === `${source.parents}` &&
      next.message === source.message;
    const made = { ...next, id: isSame ? source.id : identity.draft(store, next) };
    sources.set(made.id, sources.get(source.id) ?? source.id);
    top = made;
    return made;
  };

  let last: Commit | undefined;
  for (const { commit, message, melds } of picks) {
    const { tree, conflicts, isClean } = await replay(bench, commit, top.tree);
    if (!isClean) throw new Conflict(commit, conflicts);
    const parents = await parentsOn(bench, commit, top.id);
    last =
      melds && last
        ? place(last, {
            tree,
            message: message ?? last.message,
            parents: [...last.parents, ...parents.slice(1)],
          })
        : place(commit, { tree, parents, message: message ?? commit.message });
  }

  const tip = top.id;
  const rest: Commit[] = [];
  for (const commit of others) {
    const merged =
      commit === others.at(-1)
        ? { tree: head.tree, conflicts: [] as string[] }
        : await replay(bench, commit, top.tree);
    // The files must end as the agent has them, so where a later commit has gone first, this one's version will do.
    const theirs = merged.conflicts.length > 0 ? await diffTrees(store, merged.tree, commit.tree) : [];
    const tree = await editTree(
      scratch,
      store,
      merged.tree,
      theirs.filter(({ path }) => merged.conflicts.includes(path)),
    );
    rest.push(place(commit, { tree, parents: await parentsOn(bench, commit, top.id) }));
  }
  return { tip, rest, sources };
}
