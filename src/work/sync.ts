import { isOmhError, OmhError } from "../core/errors.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Session } from "../core/session.ts";
import { listCommits, mergeBase, treeOf } from "../git/commits.ts";
import { Identity } from "../git/identity.ts";
import { WORK_DIR } from "../git/layout.ts";
import { type Ledger, readLedger, union, writeLedger } from "../git/ledger.ts";
import { short } from "../git/refs.ts";
import type { ObjectStore } from "../git/scratch.ts";
import type { SyncTarget } from "../git/sync-target.ts";
import { requireHere } from "../session/away.ts";
import { stopSandbox } from "../session/lifecycle.ts";
import { requireOnItsBranch } from "../workspace/branch.ts";
import { readGiven } from "../workspace/history/given.ts";
import { branchNames, commitsIn, type Names } from "../workspace/history/names.ts";
import { shareCommits, shareNames } from "../workspace/history/share.ts";
import { readHead, readIds, readOperation } from "../workspace/sandbox-repo/refs.ts";
import { FORGETTING_OPERATION, movingHead, type Write } from "../workspace/sandbox-repo/update.ts";
import { ScratchClone, type Stop } from "../workspace/scratch-clone.ts";
import { type Capture, survey, withFiles } from "./capture/capture.ts";
import { changing, type WorkContext } from "./capture/context.ts";
import { commitUncommitted } from "./draft.ts";
import { requireOnBranch, requireRelated, requireResolved } from "./guards.ts";
import { countDropped } from "./harvest/dropped.ts";
import { pathList } from "./harvest/refusals.ts";
import { readHistory } from "./history.ts";
import { whileHeld } from "./hold-sandbox.ts";
import { giveIncoming, type Incoming, submodulesFor } from "./incoming.ts";
import { land } from "./land.ts";
import { awaitLocks, moveFiles, planFiles } from "./move-sandbox.ts";
import { tellAgent } from "./sync-note.ts";
import { chooseTarget, type Fetcher, findForeign, forkPoint, requireReplayable } from "./sync-plan.ts";
import { requireNoTurn } from "./turn.ts";

export interface Synced {
  id: string;
  /** Such as `main at 1a2b3c4`. */
  base: string;
  /** `unresolved` is a session that an earlier sync left in conflict, and that this one has not touched. */
  outcome: "up to date" | "merged" | "rebased" | "conflicts" | "unresolved" | "aborted";
  /** How many files changed. */
  files: number;
  conflicts: string[];
}

export interface SyncOptions {
  base?: string | undefined;
  rebase?: boolean | undefined;
  down?: boolean | undefined;
  dryRun?: boolean | undefined;
  /** Called when the merge is known to be clean, and has only to be written. */
  onClean?: () => void;
}

const CHECKPOINT = "Work in progress before a sync";

interface Plan {
  /** In the order in which they are merged. The base comes last. */
  incoming: Incoming[];
  target: SyncTarget;
  isFollowed: boolean;
  identity: Identity;
  /** The ledger once the sandbox has been given all of it. */
  ledger: Ledger;
}

export async function stopForSync(session: Session): Promise<void> {
  const stopping = await stopSandbox(session);
  if (!("reason" in stopping)) return;
  throw new OmhError("engine_unreachable", `the sandbox of ${session.id} ${stopping.outcome}`, {
    evidence: stopping.reason,
    remedy: "Start the engine, then run the command again.",
  });
}

const describe = ({ name, commit }: Pick<Incoming, "name" | "commit">) => `${name} at ${short(commit)}`;

/** Runs git's merges, or its rebase, up to the first that stops. */
async function integrate(context: WorkContext, found: Capture, plan: Plan, start: string, rebase: boolean) {
  const { session, scratch } = context;
  const { store } = found;
  const ref = requireOnBranch(session, found.head);
  const clone = await ScratchClone.at(scratch, store, plan.identity, ref, start);
  let [stop, last, rebased]: [Stop?, Incoming?, string?] = [];
  let isRebase = false;
  for (last of plan.incoming) {
    const replaces = found.merging.length === 0 ? last.replaces : undefined;
    isRebase = Boolean(replaces) || (rebase && last.isBase);
    if (replaces) stop = await clone.rebase(last.commit, replaces);
    else if (isRebase) {
      rebased = clone.tip;
      const upstream = plan.isFollowed
        ? await forkPoint(store, context.ledger, rebased, last.commit)
        : last.commit;
      await requireReplayable(context, store, rebased, upstream);
      stop = await clone.rebase(last.commit, upstream);
    } else stop = await clone.merge(last.commit, last.label, `Merge ${last.name} into ${session.branch}`);
    if (stop) break;
  }
  return { ref, tip: clone.tip, head: clone.head, stop, last: last as Incoming, rebased, isRebase };
}

/** Only while the sandbox is paused. */
async function makeSync(context: WorkContext, plan: Plan, options: SyncOptions, reporter: Reporter) {
  const { session, scratch, secrets } = context;
  const { rebase = false, dryRun, onClean } = options;
  const { identity } = plan;
  // A dry run has given the sandbox nothing, and nothing that it makes goes back there.
  const found = await withFiles(
    context,
    await survey(context, undefined, dryRun ? scratch.besideUsers(scratch.view()) : undefined),
  );
  requireResolved(context, found);
  const checkpoint = commitUncommitted(session, identity, found, CHECKPOINT);
  const { ref, tip, head, stop, last, rebased, isRebase } = await integrate(
    context,
    found,
    plan,
    checkpoint ?? found.head.commit,
    rebase,
  );
  const tree = stop?.tree ?? (await treeOf(found.store, head));
  const wanted = dryRun
    ? context.ledger.submodules
    : await submodulesFor(context, found.store, [found.files, tree], plan.incoming, reporter);
  const { files, changes, submodules } = await planFiles(context, found, tree, wanted);
  const conflicts = stop?.conflicts ?? [];
  const synced: Synced = {
    ...{
      id: session.id,
      base: describe(last),
      files: changes.length,
      conflicts: conflicts.map(secrets.show),
    },
    outcome: stop ? "conflicts" : isRebase ? "rebased" : "merged",
  };
  if (dryRun) return { synced, hadFiles: true };
  if (!stop) onClean?.();

  const ledger: Ledger = {
    ...plan.ledger,
    submodules,
    rebased: union(
      plan.ledger.rebased,
      rebased ? await listCommits(found.store, [rebased, `^${last.commit}`]) : [],
    ),
    superseded: union(plan.ledger.superseded, rebased && !stop ? [rebased] : []),
    beforeSync: {
      checkpoint: found.merging.length > 0 ? undefined : checkpoint,
      submodules: context.ledger.submodules,
    },
  };
  const detaching: Write[] = stop && isRebase ? [[`${WORK_DIR}/HEAD`, `${head}\n`]] : [];
  const writes = [
    ...FORGETTING_OPERATION,
    ...movingHead(session, { ...found.head, ref }, tip, identity.committer, `sync with ${last.name}`),
    ...(stop?.writes ?? []),
    ...detaching,
  ];
  const index = { tree, entries: stop?.entries ?? [], conflicts, flags: found.staging.flags };
  await moveFiles(
    context,
    found,
    { from: found.head.commit, to: [tip, head], files, index, writes, ledger },
    [found.store],
  );
  const what = isRebase
    ? `rebased your branch onto ${describe(last)}`
    : `merged ${describe(last)} into your branch`;
  tellAgent(
    session,
    what,
    changes,
    stop && { conflicts, finish: isRebase ? "git rebase --continue" : "git commit" },
  );
  return { synced, hadFiles: checkpoint !== undefined };
}

/** With no work of the agent's waiting, the branch follows the sandbox at once. Otherwise it does at the next commit. */
async function advanceBranch(before: WorkContext, identity: Identity, reporter: Reporter): Promise<void> {
  const { session } = before;
  const context = { ...before, ledger: readLedger(session) };
  try {
    const found = await survey(context);
    const landing = { ...context, options: { noVerify: true }, reporter, identity, isLeftOut: () => false };
    const history = { commits: [], pending: [] };
    await land(landing, { found: { ...found, files: found.tree }, history, tip: found.head.commit });
  } catch (error) {
    if (!isOmhError(error)) throw error;
    reporter.notice(`${session.branch} will catch up at the next commit (${error.message})`);
  }
}

/** A session that is still in conflict is left alone. That is only an error if there is more to bring in. */
async function unresolved(
  context: WorkContext,
  target: SyncTarget,
  reporter: Reporter,
): Promise<Synced | undefined> {
  const { session, secrets } = context;
  if (!readOperation(session)) return undefined;
  const found = await survey(context);
  const { unmerged } = found.staging;
  const underWay = [...found.merging, ...readIds(session, "rebase-merge/onto")];
  if (!underWay.includes(target.commit) || (found.operation === "merge" && unmerged.length === 0)) {
    requireResolved(context, found);
    return undefined;
  }
  reporter.warn(
    `${session.id} still has conflicts from its last sync:\n${pathList(secrets, unmerged)}`.trimEnd(),
  );
  return {
    id: session.id,
    base: describe(target),
    outcome: "unresolved",
    files: 0,
    conflicts: unmerged.map(secrets.show),
  };
}

function ledgerAfter(
  { ledger }: WorkContext,
  choice: Awaited<ReturnType<typeof chooseTarget>>,
  names: Names,
  foreign: Incoming[],
): Ledger {
  const { target, follows, isFollowed } = choice;
  const { name, commit, tree } = target;
  return {
    ...ledger,
    follows,
    base: isFollowed ? { name, commit, tree } : ledger.base,
    bases: union(ledger.bases, [commit]),
    upstream: union(ledger.upstream, commitsIn(names), isFollowed ? [commit] : []),
    foreign: union(
      ledger.foreign,
      foreign.map((each) => each.commit),
    ),
  };
}

/** Merges a session's base into it, or rebases it onto that, on the host and while its sandbox is paused. */
export function syncSession(
  session: Session,
  fetch: Fetcher,
  options: SyncOptions,
  reporter: Reporter,
): Promise<Synced> {
  return changing(session, async (context) => {
    const { scratch, config, branch } = context;
    const { rebase, down, dryRun = false } = options;
    requireHere(session);
    await requireOnItsBranch(session);
    const choice = await chooseTarget(context, options.base, fetch);
    const { target, refs, follows, isFollowed } = choice;
    const stuck = await unresolved(context, target, reporter);
    if (stuck) return stuck;

    const head = readHead(session);
    requireOnBranch(session, head);
    const place = scratch.besideUsers(scratch.view());
    const [{ incoming, dropped }, fork, history, identity] = await Promise.all([
      findForeign(context, place, head.commit, refs, dryRun, reporter),
      mergeBase(place, head.commit, target.commit),
      readHistory(place, context.ledger, branch, head.commit),
      Identity.of(session.repo, config),
    ]);
    requireRelated(session, history, head);
    if (!fork) {
      throw new OmhError("unrelated_history", `${target.name} shares no history with ${session.branch}`, {
        remedy: "In a shallow clone, fetch more of it: git fetch --unshallow",
      });
    }
    const given = readGiven(session);
    const names = branchNames(refs, config, [follows, target.ref], given.isPublic);
    const shared = given.history === "trunk" ? commitsIn(names) : [];
    const ledger = ledgerAfter(
      context,
      choice,
      branchNames(refs, config, [follows], given.isPublic),
      incoming,
    );
    const isBehind =
      fork !== target.commit ||
      (rebase && !(await isInLine(context, place, head.commit, target, isFollowed, incoming)));
    if (isBehind) incoming.push({ ...target, isBase: true });
    if (incoming.length === 0) {
      if (!dryRun) {
        await shareCommits(scratch, [...shared, target.commit]);
        writeLedger(session, ledger);
        await shareNames(scratch, names);
      }
      return { id: session.id, base: describe(target), outcome: "up to date", files: 0, conflicts: [] };
    }

    const wayOut = `omh ${session.id} sync --down`;
    if (!down) await requireNoTurn(session, wayOut);
    const plan = { incoming, target, isFollowed, identity, ledger };
    if (dryRun) return (await makeSync(context, plan, options, reporter)).synced;
    await giveIncoming(context, incoming, [...shared, target.commit], reporter);
    if (down) await stopForSync(session);
    await awaitLocks(session);
    const { synced, hadFiles } = await whileHeld(session, wayOut, reporter, async () => {
      const made = await makeSync(context, plan, options, reporter);
      await shareNames(scratch, names);
      return made;
    });
    const isIdle =
      history.pending.length === 0 && !hadFiles && countDropped(dropped) === dropped.foreign.length;
    if (
      isIdle &&
      (synced.outcome === "merged" || (synced.outcome === "rebased" && history.commits.length === 0))
    )
      await advanceBranch(context, identity, reporter);
    return synced;
  });
}

/** Whether a rebase of a session that has its base would leave it as it is. */
async function isInLine(
  { ledger }: WorkContext,
  place: ObjectStore,
  head: string,
  target: SyncTarget,
  isFollowed: boolean,
  foreign: Incoming[],
) {
  if (
    foreign.length > 0 ||
    (await listCommits(place, [head, `^${target.commit}`], ["--merges", "-1"])).length > 0
  )
    return false;
  return !isFollowed || (await forkPoint(place, ledger, head, target.commit)) === target.commit;
}
