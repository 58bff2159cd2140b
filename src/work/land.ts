import { allDone } from "../core/all-done.ts";
import { ignored } from "../core/debug.ts";
import { killPoint } from "../core/kill-point.ts";
import { editTree, pathsOf } from "../git/changes.ts";
import {
  boundaryOf,
  type Commit,
  IF_PRESENT,
  readChanges,
  readCommits,
  subjectOf,
  treeOf,
} from "../git/commits.ts";
import { usersObjects } from "../git/layout.ts";
import { hasLanded, type Ledger, union, writeLedger } from "../git/ledger.ts";
import { readRefs, short } from "../git/refs.ts";
import type { ObjectStore } from "../git/scratch.ts";
import { releaseFlushed } from "../git/transfer.ts";
import { moveBranch, replacedRef, updateRegisteredIndex } from "../workspace/branch.ts";
import { giveObjects } from "../workspace/history/given.ts";
import { noteLanded } from "../workspace/history/share.ts";
import { agreeOn } from "./agree.ts";
import { asDamage } from "./capture/damage.ts";
import { checkLanding } from "./checks.ts";
import { requireMayDrop, unrelatedHistory } from "./guards.ts";
import { countDropped, findDropped, NONE_DROPPED } from "./harvest/dropped.ts";
import type { Plaintext } from "./harvest/plaintext.ts";
import { completeFor, fetchIntoQuarantine } from "./harvest/quarantine.ts";
import { editsFor, findSubstitutes, rewriteCommits } from "./harvest/rewrite.ts";
import { pendingRange } from "./history.ts";
import { type Arrival, inspect } from "./inspect.ts";
import type { Landing, Proposal } from "./proposal.ts";
import { warnOfRelanding } from "./taken-off.ts";

/** Landing is a fetch into quarantine, the scan, and a ref update. */

export interface Harvest {
  id: string;
  branch: string;
  /** The branch's commit afterwards. */
  tip: string;
  /** The new commits, oldest first. In a dry run they have no ids. */
  commits: { commit: string | undefined; subject: string }[];
  /** How many of the sandbox's commits are still to land. */
  pending: number;
  /** Whether the branch moved, which it can with no new commit of the agent's. */
  moved: boolean;
  /** Set when the branch lost commits that the agent has rewritten: how many, and the ref that keeps them. */
  replaced?: { commits: number; tip: string; ref: string } | undefined;
}

async function fetchArrival(
  landing: Landing,
  proposal: Proposal,
): Promise<Arrival & { quarantine: ObjectStore }> {
  const { session, scratch, ledger, branch, identity, isLeftOut } = landing;
  const { found, history, tip, draft, sources, bringsFiles } = proposal;
  const quarantine = await fetchIntoQuarantine(scratch, found.store, tip, proposal.fetching);
  const store = scratch.besideUsers(quarantine);
  const numbers = new Map(history.commits.map(({ id, number }) => [id, number]));
  const labelOf = ({ id }: Commit) => {
    const source = sources?.get(id) ?? id;
    if (id === draft?.id) return draft.label;
    return numbers.has(source)
      ? `commit ${numbers.get(source)} (${short(source)})`
      : `commit ${short(source)}`;
  };
  try {
    const commits = await readCommits(store, [
      IF_PRESENT,
      ...pendingRange({ ...ledger, ...bringsFiles }, branch, tip),
    ]);
    const changesOf = await readChanges(store, commits);
    return {
      quarantine,
      store,
      tip,
      commits,
      changesOf,
      labelOf,
      draft: draft?.id,
      isLeftOut,
      user: identity.author,
    };
  } catch (error) {
    return asDamage(session, error);
  }
}

/** The commits as they land: signed, in the user's name, and with filtered files in their stored form. */
async function finalCommits(
  landing: Landing,
  arrival: Arrival & { quarantine: ObjectStore },
  plaintext: Plaintext,
  message: string | undefined,
) {
  const { scratch, ledger, identity, isLeftOut } = landing;
  const { commits, changesOf, draft } = arrival;
  const store = scratch.given(arrival.quarantine.objects);
  const cleaned = new Map<string, string>();
  const substitutes = await findSubstitutes(commits, changesOf, async (change, earlier) => {
    const { path, after } = change;
    if (isLeftOut(path)) return earlier;
    if (!after || !plaintext.needsCleaning(change)) return after;
    const key = `${after} ${path}`;
    if (!cleaned.has(key)) cleaned.set(key, await plaintext.filters.clean(store, path, after));
    return cleaned.get(key);
  });
  const rewriting = {
    scratch,
    store,
    identity,
    substitutes,
    signed: new Set(identity.signs ? ledger.own : []),
  };
  const made = await rewriteCommits(commits, {
    ...rewriting,
    draft: draft ? { id: draft, message } : undefined,
  });
  const tip = made.get(arrival.tip)?.id ?? arrival.tip;
  // Fetched afresh, so that no plain or skipped file comes along.
  return {
    made,
    tip,
    quarantine: made.size > 0 ? await fetchIntoQuarantine(scratch, store, tip) : arrival.quarantine,
  };
}

/** The checks see the files as they will land, but for filters. */
async function runChecksOn(landing: Landing, { found }: Proposal, arrival: Arrival): Promise<void> {
  const { scratch, isLeftOut } = landing;
  const { commits, changesOf, tip } = arrival;
  await checkLanding(landing, found, async () => {
    const substitutes = await findSubstitutes(commits, changesOf, ({ path, after }, earlier) =>
      isLeftOut(path) ? earlier : after,
    );
    const tree = await editTree(
      scratch,
      found.store,
      await treeOf(found.store, tip),
      editsFor(substitutes, tip),
    );
    return { tree, parent: tip };
  });
}

export async function land(landing: Landing, proposal: Proposal): Promise<Harvest> {
  const { session, scratch, branch, secrets, options } = landing;
  const { found, rest = [], draft } = proposal;
  const outcome = {
    id: session.id,
    branch: session.branch,
    tip: branch,
    commits: [],
    pending: rest.length,
    moved: false,
  };
  if (proposal.tip === branch) {
    const ledger = { ...landing.ledger, tip: branch, hasLanded: hasLanded(landing.ledger, branch) };
    if (!options.dryRun)
      await agreeOn(landing, proposal, { tip: branch, made: new Map(), ledger, stores: [] });
    return outcome;
  }

  const arrival = await fetchArrival(landing, proposal);
  const boundary = boundaryOf(arrival.commits, arrival.tip);
  const isAhead = boundary.includes(branch);
  const dropped = isAhead
    ? NONE_DROPPED
    : await findDropped(arrival.store, landing.ledger, branch, arrival.tip);
  requireMayDrop(landing, found.head, dropped);
  if (boundary.length === 0) throw unrelatedHistory(session);
  const held = union([branch], await heldCommits(landing, isAhead && boundary.length === 1));
  const [plaintext, early] = await allDone([
    inspect(landing, arrival, options.allowConflicts),
    completeFor(scratch, arrival.quarantine, arrival.tip, held),
  ]);
  if (!options.noVerify && arrival.commits.length > 0) await runChecksOn(landing, proposal, arrival);

  await warnOfRelanding(landing, arrival.store, arrival.commits, landing.reporter);
  const lost = countDropped(dropped);
  const replaced = lost > 0 ? { commits: lost, tip: branch, ref: replacedRef(session, branch) } : undefined;
  const subject = (commit: Commit) => secrets.show(subjectOf(commit));
  if (options.dryRun) {
    const commits = arrival.commits.map((commit) => ({ commit: undefined, subject: subject(commit) }));
    return { ...outcome, commits, moved: true, replaced };
  }

  const drafted = arrival.commits.find(({ id }) => id === draft?.id);
  const message = drafted && (await draft?.askMessage?.(pathsOf(arrival.changesOf(drafted))));
  const { made, tip, quarantine } = await finalCommits(landing, arrival, plaintext, message);
  const pruned = made.size > 0 ? await completeFor(scratch, quarantine, tip, held) : early;
  const commits = arrival.commits
    .map((commit) => made.get(commit.id) ?? commit)
    .filter(({ id, parents }) => !parents.includes(id));
  const ledger: Ledger = {
    ...landing.ledger,
    own: union(
      landing.ledger.own,
      commits.map(({ id }) => id),
    ),
    landedFrom: found.head.ref ?? landing.ledger.landedFrom,
  };

  // The sandbox comes first. If omh is killed before the branch has moved, the same commits are simply pending there.
  const agreed = await agreeOn(landing, proposal, { tip, made, ledger, stores: [quarantine] });
  killPoint("sandbox-moved");
  giveObjects(session, quarantine);
  for (const store of [quarantine, ...(pruned ? [pruned] : [])]) releaseFlushed(store, usersObjects(session));
  await noteLanded(session, tip, boundary);
  killPoint("objects-released");
  await moveBranch(session, branch, tip, lost > 0);
  killPoint("branch-moved");
  writeLedger(session, { ...agreed, tip, hasLanded: hasLanded(agreed, branch) || commits.length > 0 });
  // The work has landed, and an index that the user's editor holds locked must not say otherwise.
  await updateRegisteredIndex(scratch, agreed.sparse, tip, commits.find(({ id }) => id === tip)?.tree).catch(
    ignored,
  );
  return {
    ...outcome,
    ...{ tip, moved: tip !== branch, replaced },
    commits: commits.map((commit) => ({ commit: commit.id, subject: subject(commit) })),
  };
}

/** Commits that the user's refs hold now, so that a merged trunk need not be walked. */
async function heldCommits({ session }: Landing, isOnBranchAlone: boolean): Promise<string[]> {
  return isOnBranchAlone ? [] : [...(await readRefs(session.repo)).values()].map(({ commit }) => commit);
}
