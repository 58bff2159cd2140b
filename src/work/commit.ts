import { ignored } from "../core/debug.ts";
import { OmhError } from "../core/errors.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Session } from "../core/session.ts";
import { plural } from "../core/text.ts";
import { boundaryOf, independent, treeOf } from "../git/commits.ts";
import { Identity } from "../git/identity.ts";
import { branchRef } from "../git/layout.ts";
import { union } from "../git/ledger.ts";
import { rawOf, underAny } from "../git/raw.ts";
import { short } from "../git/refs.ts";
import { omhPaths } from "../secrets/secrets.ts";
import { requireOnItsBranch } from "../workspace/branch.ts";
import { shareCommits } from "../workspace/history/share.ts";
import { inSandbox, takeFilesInstead } from "../workspace/sandbox-repo/refs.ts";
import { ScratchClone } from "../workspace/scratch-clone.ts";
import {
  type Capture,
  captureConsistently,
  readPosition,
  survey,
  surveyFiles,
  surveyFilesAlone,
  surveyFrom,
} from "./capture/capture.ts";
import { changing } from "./capture/context.ts";
import { Damaged } from "./capture/damage.ts";
import { uncommittedPaths } from "./capture/status.ts";
import { compare, requireKeepable } from "./compare.ts";
import { commitUncommitted } from "./draft.ts";
import { lacksCommits, requireAllCanLand, requireCarriedSkipped, requireResolved } from "./guards.ts";
import type { Dropped } from "./harvest/dropped.ts";
import { type Fetching, fetchIntoQuarantine } from "./harvest/quarantine.ts";
import { pathList, secretsFound } from "./harvest/refusals.ts";
import { Conflict, reorder } from "./harvest/reorder.ts";
import type { History } from "./history.ts";
import { giveIncoming, submodulesFor } from "./incoming.ts";
import { type Harvest, land } from "./land.ts";
import { Busy } from "./move-sandbox.ts";
import type { HarvestOptions, Landing, Proposal } from "./proposal.ts";
import { type Range, requireMergesLast, selectCommits } from "./selection.ts";
import { isRewrittenByUser, warnOfRestoring } from "./taken-off.ts";
import { type Editor, editMessage, editPicks } from "./todo.ts";
import { busyHarness } from "./turn.ts";

export type { Harvest, HarvestOptions };

const SWEEP = { label: "the uncommitted files", message: "Work in progress" };

function harvesting(
  session: Session,
  options: HarvestOptions,
  reporter: Reporter,
  work: (landing: Landing) => Promise<Harvest>,
): Promise<Harvest> {
  return changing(session, async (context) => {
    await requireOnItsBranch(session);
    const isSkipped = underAny(requireCarriedSkipped(context, options.skipCarried));
    const { isPlaced } = omhPaths(context.secrets.carried);
    const identity = await Identity.of(session.repo, context.config);
    return work({
      ...context,
      options,
      reporter,
      identity,
      isLeftOut: (path) => isPlaced(path) || isSkipped(path),
    });
  });
}

/** Merges in what others have put on the branch, if that needs nobody's judgement. */
async function withBranchMerged(landing: Landing, found: Capture, tip: string, dropped: Dropped) {
  const { session, scratch, ledger, branch, identity, secrets, reporter } = landing;
  if (dropped.own.length > 0 || found.isBlind) throw lacksCommits(landing, dropped);
  if (await isRewrittenByUser(landing, scratch.besideUsers(found.store), found.head.commit))
    throw lacksCommits(landing, dropped, "The commits that had landed were rewritten there.");
  const harness = await busyHarness(session);
  if (harness)
    throw lacksCommits(
      landing,
      dropped,
      `${harness} is in the middle of a turn, so its files cannot change now.`,
    );
  const incoming = [{ commit: branch, name: session.branch, label: `host/${session.branch}`, isBase: false }];
  await giveIncoming(landing, incoming, [], reporter);
  const clone = await ScratchClone.at(
    scratch,
    found.store,
    identity,
    found.head.ref ?? branchRef(session),
    tip,
  );
  const stop = await clone.merge(branch, `host/${session.branch}`, `Merge the host's ${session.branch}`);
  if (stop) throw lacksCommits(landing, dropped, `They conflict in:\n${pathList(secrets, stop.conflicts)}`);
  const tree = await treeOf(found.store, clone.tip);
  if (branch === ledger.tip) await warnOfRestoring(landing, found, tree, reporter);
  const submodules = await submodulesFor(landing, found.store, [found.files, tree], incoming, reporter);
  return { tip: clone.tip, tree, bringsFiles: { submodules, foreign: union(ledger.foreign, [branch]) } };
}

/** One commit of `tree`, unless its only parent has that already. */
async function draftOn(
  { identity }: Landing,
  { store }: Capture,
  tree: string,
  wanted: string[],
  message: string,
) {
  const parents = await independent(store, wanted);
  const [only] = parents;
  if (only && parents.length === 1 && (await treeOf(store, only)) === tree)
    return { tip: only, id: undefined };
  const id = identity.draft(store, { tree, parents, message });
  return { tip: id, id };
}

async function proposeAll(
  landing: Landing,
  found: Capture,
  history: History,
  dropped: Dropped,
): Promise<Proposal> {
  const { head } = found;
  const swept = commitUncommitted(landing.session, landing.identity, found, SWEEP.message);
  const draft = swept ? { id: swept, label: SWEEP.label } : undefined;
  const proposal = { found, history, tip: swept ?? head.commit, draft, tookFiles: Boolean(swept) };
  if (dropped.foreign.length === 0) return proposal;

  const { tip, tree, bringsFiles } = await withBranchMerged(landing, found, proposal.tip, dropped);
  const merged = { ...proposal, tip, bringsFiles, tookFiles: true };
  if (!swept || history.pending.length > 0) return merged;
  // The user may have committed these very files in the worktree, and then they need no second commit.
  const rest = await draftOn(
    landing,
    found,
    tree,
    [landing.branch, head.commit, ...found.merging],
    SWEEP.message,
  );
  return { ...merged, tip: rest.tip, draft: rest.id ? { id: rest.id, label: SWEEP.label } : undefined };
}

export interface KeepOptions extends HarvestOptions {
  /** Without one, every pending commit lands, and then whatever is uncommitted. */
  selection?: Range[];
  editor?: Editor;
}

async function proposePicks(
  landing: Landing,
  found: Capture,
  history: History,
  { selection, editor }: KeepOptions,
): Promise<Proposal> {
  const { session, scratch, branch, identity, secrets } = landing;
  const { store, head, tree } = found;
  const { pending } = history;
  const chosen = selection ? selectCommits(session, history, selection) : pending;
  const picks = editor ? await editPicks(editor, chosen, secrets.show) : chosen.map((commit) => ({ commit }));
  requireMergesLast(session, history, picks);
  const boundary = boundaryOf(pending, head.commit);
  const onto =
    (boundary.includes(branch) ? await independent(store, [branch, ...boundary.slice(0, 1)]) : boundary)[0] ??
    branch;
  const reordered = await reorder({ scratch, store, identity, pending }, picks, onto, {
    id: head.commit,
    tree,
  }).catch((error) => {
    if (!(error instanceof Conflict)) throw error;
    const { number } = pending.find(({ id }) => id === error.commit.id) ?? {};
    const where = error.paths.slice(0, 1).map((path) => `: ${secrets.show(path)} conflicts`);
    throw new OmhError(
      "conflict",
      `commit ${number} (${short(error.commit.id)}) does not apply to ${session.branch}${where}`,
      {
        remedy: `The branch is untouched. Include the commits that it builds on (omh ${session.id} log),\nor ${takeFilesInstead(session)}`,
      },
    );
  });
  const proposal = { found, history, ...reordered };
  if (selection || reordered.rest.length > 0) return proposal;
  const swept = await draftOn(landing, found, found.files, [reordered.tip], SWEEP.message);
  return {
    ...proposal,
    tip: swept.tip,
    tookFiles: true,
    draft: swept.id ? { id: swept.id, label: SWEEP.label } : undefined,
  };
}

async function keep(
  landing: Landing,
  options: KeepOptions,
  found: Capture,
  begun?: Fetching,
): Promise<Harvest> {
  const { session, reporter } = landing;
  const comparison = await compare(landing, found);
  const { history, dropped } = comparison;
  await requireKeepable(landing, found, comparison, options, reporter);
  if (options.selection || (options.editor && history.pending.length > 0)) {
    if (dropped.foreign.length > 0) throw lacksCommits(landing, dropped);
    if (found.operation) throw unfinishedMerge(session);
    return land(landing, await proposePicks(landing, found, history, options));
  }

  const fetching = begun?.tip === found.head.commit ? begun : undefined;
  const proposal = await proposeAll(landing, found, history, dropped);
  return land(landing, { ...proposal, fetching }).catch((error) => {
    if (!(error instanceof Busy) || proposal.bringsFiles || found.operation || !proposal.draft) throw error;
    const files = plural(uncommittedPaths(found.uncommitted).length, "uncommitted file");
    reporter.notice(`the agent is still at work on its ${files}, so only its commits land`);
    return land(landing, { found, history, tip: found.head.commit, fetching });
  });
}

function unfinishedMerge(session: Session): OmhError {
  return new OmhError(
    "unresolved",
    `the sandbox of ${session.id} has a merge that is resolved, but not committed`,
    {
      remedy: `Commit it first: ${inSandbox(session, "git commit --no-edit")}`,
    },
  );
}

/** `commit --keep`: moves the session's branch to the sandbox's commits. */
export function keepCommits(session: Session, options: KeepOptions, reporter: Reporter): Promise<Harvest> {
  return harvesting(session, options, reporter, async (landing) => {
    const position = readPosition(landing);
    const tip = position.head.commit;
    // Reading a large worktree takes as long as fetching the commits, so the two run side by side.
    const landsAll = !options.selection && !options.editor && tip !== landing.branch && !position.operation;
    const begun = landsAll
      ? { tip, quarantine: fetchIntoQuarantine(landing.scratch, position.store, tip) }
      : undefined;
    const ended = begun?.quarantine.catch(ignored);
    try {
      const found = await captureConsistently(landing, () => survey(landing), surveyFrom(landing, position));
      return await keep(landing, options, found, begun);
    } finally {
      await ended;
    }
  });
}

async function squash(landing: Landing, found: Capture, message: string | Editor): Promise<Harvest> {
  const { session, scratch, ledger, branch, secrets, options } = landing;
  requireResolved(landing, found);
  await requireAllCanLand(landing, found, options.skipSubmodules);
  const { history, dropped } = await compare(landing, found);
  const text = typeof message === "string" ? rawOf(message) : "Commit";
  const boundary = boundaryOf(history.pending, found.head.commit);
  // What the agent rewrote stays on the branch, under the new commit, unless trunk's commits would be undone with it.
  const staysAhead = dropped.spare.length === 0 || dropped.foreign.length > 0 || boundary.length === 0;
  const below = [...boundary, ...found.merging];
  const ours = async () =>
    (await draftOn(landing, found, found.files, below.length > 0 ? below : [ledger.tip], text)).tip;
  const merged =
    dropped.foreign.length > 0 ? await withBranchMerged(landing, found, await ours(), dropped) : undefined;
  if (staysAhead) await shareCommits(scratch, [], [branch]);
  const { tip, id } = await draftOn(
    landing,
    found,
    merged?.tree ?? found.files,
    staysAhead ? [branch, ...below] : below,
    text,
  );

  const askMessage = async (editor: Editor, paths: string[]) => {
    const written = await editMessage(
      editor,
      "",
      paths.slice(0, 100).map((path) => `  ${secrets.show(path)}`),
    );
    const origin = secrets.foundIn(written);
    if (origin)
      throw secretsFound(
        session,
        secrets,
        [{ ...origin, label: "the commit", where: "message", path: undefined }],
        false,
      );
    return rawOf(written);
  };
  const draft = id && {
    ...{ id, label: "the commit" },
    askMessage: typeof message === "string" ? undefined : (paths: string[]) => askMessage(message, paths),
  };
  return land(landing, {
    found,
    history,
    tip,
    draft: draft || undefined,
    tookFiles: true,
    bringsFiles: merged?.bringsFiles,
  });
}

/** `commit -m`: one commit of the files as they stand. It works even when the sandbox's repository cannot be read. */
export function commitFiles(
  session: Session,
  message: string | Editor,
  options: HarvestOptions,
  reporter: Reporter,
): Promise<Harvest> {
  return harvesting(session, options, reporter, async (whole) => {
    // A carried file that the agent committed is refused in its history, but here it is only one more ignored file.
    const { isCarried } = omhPaths(whole.secrets.carried);
    const landing = { ...whole, isLeftOut: (path: string) => whole.isLeftOut(path) || isCarried(path) };
    const found = await captureConsistently(landing, () => surveyFiles(landing));
    return squash(landing, found, message).catch(async (error) => {
      if (!(error instanceof Damaged) || found.isBlind) throw error;
      return squash(landing, await captureConsistently(landing, () => surveyFilesAlone(landing)), message);
    });
  });
}
