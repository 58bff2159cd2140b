import { type Change, diffTrees, editTree, pathsOf } from "../git/changes.ts";
import { type Commit, IF_PRESENT, readCommits } from "../git/commits.ts";
import { GitError } from "../git/run.ts";
import type { ObjectStore } from "../git/scratch.ts";
import { not } from "../git/transfer.ts";
import { readSandboxRefs } from "../workspace/sandbox-repo/refs.ts";
import { entriesAt } from "../workspace/submodules.ts";
import type { Capture } from "./capture/capture.ts";
import { basesOf } from "./history.ts";
import type { Landing } from "./proposal.ts";

/**
 * The sandbox's other branches follow the commits that omh made again to sign or filter them. Merging one that had
 * stayed behind would land those commits twice, and bring back whatever a later commit had taken out of them.
 */

export interface BranchMove {
  ref: string;
  from: string;
  to: string;
}

/** A commit's new id, and the files that have another form there. */
type Moved = { id: string; swaps: Change[] };

async function restack(
  { scratch, identity }: Landing,
  store: ObjectStore,
  commit: Commit,
  below: Map<string, Moved>,
) {
  const inherited = commit.parents.flatMap((parent) => below.get(parent)?.swaps ?? []);
  const entries = await entriesAt(store, commit.tree, pathsOf(inherited));
  const swaps = inherited.filter(({ path, before }) => entries.get(path) === before);
  const tree = await editTree(scratch, store, commit.tree, swaps);
  const parents = commit.parents.map((parent) => below.get(parent)?.id ?? parent);
  return { id: identity.draft(store, { ...commit, tree, parents }), swaps };
}

/** `made` has the new commits by their earlier ids. The capture's store must have them, and takes the branches' new commits. */
export async function moveSideBranches(
  landing: Landing,
  { store, head, isBlind }: Capture,
  made: Map<string, Commit>,
): Promise<BranchMove[]> {
  if (made.size === 0 || isBlind) return [];
  const held = [landing.branch, ...basesOf(landing.ledger)];
  const branches = [...readSandboxRefs(landing.session)].filter(
    ([ref, id]) => ref.startsWith("refs/heads/") && ref !== head.ref && !held.includes(id),
  );
  if (branches.length === 0) return [];
  const moved = new Map<string, Moved>();
  try {
    for (const commit of await readCommits(store, [
      IF_PRESENT,
      ...branches.map(([, id]) => id),
      ...not(held),
    ])) {
      const landed = made.get(commit.id);
      if (landed) {
        const swaps = landed.tree === commit.tree ? [] : await diffTrees(store, commit.tree, landed.tree);
        moved.set(commit.id, { id: landed.id, swaps });
      } else if (commit.parents.some((parent) => moved.has(parent)))
        moved.set(commit.id, await restack(landing, store, commit, moved));
    }
  } catch (error) {
    // A damaged branch that does not land must not keep back the one that does.
    if (error instanceof GitError && !error.isDiskFull) return [];
    throw error;
  }
  return branches.flatMap(([ref, from]) => {
    const to = moved.get(from)?.id;
    return to ? { ref, from, to } : [];
  });
}
