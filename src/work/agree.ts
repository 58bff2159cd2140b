import { ignored } from "../core/debug.ts";
import { isOmhError } from "../core/errors.ts";
import { indexLines } from "../git/changes.ts";
import { type Commit, treeOf } from "../git/commits.ts";
import { type Ledger, union, writeLedger } from "../git/ledger.ts";
import type { ObjectStore } from "../git/scratch.ts";
import { release } from "../git/transfer.ts";
import { branchCommit, branchMoved } from "../workspace/branch.ts";
import { indexStamp } from "../workspace/sandbox-repo/index-file.ts";
import { readHead, readOperation } from "../workspace/sandbox-repo/refs.ts";
import {
  FORGETTING_OPERATION,
  movingHead,
  movingRef,
  type Update,
} from "../workspace/sandbox-repo/update.ts";
import { type Capture, survey, withFiles } from "./capture/capture.ts";
import { whileHeld } from "./hold-sandbox.ts";
import { awaitLocks, Busy, moveFiles, moveRefs, planFiles, requireBranchesUnmoved } from "./move-sandbox.ts";
import type { Landing, Proposal } from "./proposal.ts";
import { moveSideBranches } from "./side-branches.ts";
import { tellAgent } from "./sync-note.ts";

/** Where omh has made other commits than the agent's, the sandbox moves to them, so that both sides have one history. */

interface Final {
  tip: string;
  /** The commits that were made again to land, by their earlier ids. */
  made: Map<string, Commit>;
  ledger: Ledger;
  /** Where their objects are. */
  stores: ObjectStore[];
}

/** The commits that stay pending, put on those that landed. Returns the last, and the numbers that all of them keep. */
function restOn(
  { identity }: Landing,
  { found, history, rest = [], sources }: Proposal,
  { tip, made }: Final,
) {
  const became = new Map([...made].map(([id, commit]) => [id, commit.id]));
  for (const commit of rest) {
    const parents = commit.parents.map((parent) => became.get(parent) ?? parent);
    if (`${parents}` !== `${commit.parents}`)
      became.set(commit.id, identity.draft(found.store, { ...commit, parents }));
  }
  const now = new Map([...(sources ?? [])].map(([id, source]) => [source, id]));
  const numbers = history.commits.map(({ id, number }) => {
    const moved = now.get(id) ?? id;
    return [became.get(moved) ?? moved, number] as const;
  });
  const last = rest.at(-1)?.id;
  return { head: last ? (became.get(last) ?? last) : tip, numbers };
}

/** A sandbox whose objects are damaged still has a HEAD to move. One that has none is left as it is. */
function asItIs({ session }: Landing, found: Capture): Capture | undefined {
  if (!found.isBlind) return found;
  try {
    return {
      ...found,
      head: readHead(session),
      operation: readOperation(session),
      indexStamp: indexStamp(session),
    };
  } catch (error) {
    if (isOmhError(error)) return ignored(error);
    throw error;
  }
}

/** Returns the ledger, which it has written. */
export async function agreeOn(landing: Landing, proposal: Proposal, final: Final): Promise<Ledger> {
  const { session, branch, identity } = landing;
  const { tookFiles, bringsFiles, sources } = proposal;
  const { head, numbers } = restOn(landing, proposal, final);
  const found = asItIs(landing, proposal.found);
  if (!found || (head === found.head.commit && !(tookFiles && found.operation))) {
    writeLedger(session, final.ledger);
    return final.ledger;
  }
  if ((await branchCommit(session)) !== branch) throw branchMoved(session);

  const { store, staging } = found;
  for (const each of final.stores) release(each, store.objects);
  const tree = await treeOf(store, head);
  const sides = await moveSideBranches(landing, found, final.made);
  const why = `landed on ${session.branch}`;
  const keepsNumbers = sources?.size || Object.keys(final.ledger.numbers).length > 0;
  const ledger: Ledger = {
    ...final.ledger,
    ...bringsFiles,
    superseded: union(
      final.ledger.superseded,
      [found.head.commit],
      sides.map(({ from }) => from),
    ),
    numbers: keepsNumbers ? Object.fromEntries(numbers) : {},
  };
  const index = {
    tree,
    entries: tookFiles ? [] : indexLines(staging.staged, tree),
    conflicts: [],
    flags: staging.flags,
  };
  const update: Update = {
    ...{ from: found.head.commit, to: [head], ledger },
    index: tookFiles || tree !== found.tree ? index : undefined,
    writes: [
      ...movingHead(session, found.head, head, identity.committer, why),
      ...sides.flatMap(({ ref, from, to }) =>
        movingRef(session, { ref, commit: from }, to, identity.committer, why),
      ),
      ...(tookFiles ? FORGETTING_OPERATION : []),
    ],
  };
  if (!bringsFiles) {
    await moveRefs(landing, found, update, [store], sides);
    return ledger;
  }

  await awaitLocks(session);
  return whileHeld(session, `omh ${session.id} down`, landing.reporter, async () => {
    const now = await withFiles(landing, await survey(landing, found.tree, store));
    if (now.files !== found.files) throw new Busy(session);
    requireBranchesUnmoved(session, sides);
    const { files, changes, submodules } = await planFiles(landing, now, tree, bringsFiles.submodules);
    const whole = { ...ledger, submodules };
    await moveFiles(landing, found, { ...update, files, ledger: whole }, [store]);
    tellAgent(session, `merged their commits on ${session.branch} into your branch`, changes);
    return whole;
  });
}
