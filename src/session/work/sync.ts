import { isOmhError, OmhError } from "../../core/errors.ts";
import { type Reporter, silentReporter } from "../../core/reporter.ts";
import type { Session } from "../../core/session.ts";
import { allDone } from "../../core/settled.ts";
import { moveBranch, requireOnItsBranch } from "../../git/branch.ts";
import { diffTrees } from "../../git/changes.ts";
import {
  type FileMerge,
  handToSandbox,
  mergeIntoFiles,
  type OpenConflict,
  setShadowRef,
  writeMerge,
} from "../../git/file-merge.ts";
import { Author } from "../../git/harvest/identity.ts";
import { CHECKPOINT } from "../../git/harvest/keep.ts";
import { inspect, writeCommits } from "../../git/harvest/land.ts";
import { newlyMarked, pathList } from "../../git/harvest/refusals.ts";
import { Replay } from "../../git/harvest/replay.ts";
import { readChanges, readHistory } from "../../git/history.ts";
import { lensOf } from "../../git/layout.ts";
import { type FilledLedger, readLedger, type Sync, writeLedger } from "../../git/ledger.ts";
import { heldBy, type LostSync, lostSyncs, syncsOf } from "../../git/lost-syncs.ts";
import { withReader } from "../../git/object-reader.ts";
import { writeCommit } from "../../git/objects.ts";
import { mergeBase } from "../../git/on-trunk.ts";
import { plainOf } from "../../git/plain.ts";
import { short } from "../../git/refs.ts";
import { BASE_REF, readHead, requireSettled } from "../../git/shadow.ts";
import type { SyncTarget } from "../../git/sync-target.ts";
import { requireHere } from "../away.ts";
import { stopSandbox, whilePaused } from "../lifecycle.ts";
import { type Capture, requireNoTurn, survey, withFiles } from "./capture.ts";
import { changing, type WorkContext } from "./context.ts";
import { tellAgent } from "./sync-note.ts";

export interface Synced {
  id: string;
  /** Such as `main at 1a2b3c4`. */
  base: string;
  outcome: "up to date" | "merged" | "conflicts";
  /** How many files changed. */
  files: number;
  conflicts: string[];
}

/** A sync to make. One with `markers` is made again, because the agent went back to before those. */
type Move = Omit<Sync, "marker"> & { label: string; markers?: string[] };

/** A ledger that lists no conflicts may have had some in any file. */
const mayHaveConflicts = ({ conflicts, markers }: FilledLedger) => (conflicts ?? markers).length > 0;

async function openConflicts(
  { ledger }: WorkContext,
  { store, tree, files }: Capture,
): Promise<OpenConflict[]> {
  if (!mayHaveConflicts(ledger)) return [];
  const suspects = (await diffTrees(store, tree, files)).flatMap((change) => {
    const records = ledger.conflicts?.filter(({ path }) => path === change.path);
    const record = records?.find(({ written }) => written === change.after) ?? records?.[0];
    return records && !record ? [] : { ...change, record };
  });
  const marked = new Set(await withReader(store, (reader) => newlyMarked(reader, suspects)));
  return suspects.filter(({ path }) => marked.has(path));
}

async function warnOfConflicts(context: WorkContext, reporter: Reporter): Promise<void> {
  const { session, ledger, secrets } = context;
  if (!mayHaveConflicts(ledger)) return;
  const open = await openConflicts(context, await withFiles(context, await survey(context)));
  const paths = open.map(({ path }) => path);
  if (paths.length > 0)
    reporter.warn(`${session.id} still has conflicts from its last sync:\n${pathList(secrets, paths)}`);
}

function withSync(
  ledger: FilledLedger,
  { name, from, to, markers: lost }: Move,
  marker: string,
): FilledLedger {
  const { handovers, owed } = ledger;
  const marked = {
    ...ledger,
    markers: [...ledger.markers, marker],
    handovers: handovers && [...handovers.filter((id) => !lost?.includes(id)), marker],
  };
  if (lost)
    return { ...marked, syncs: heldBy(marker, lost, syncsOf(ledger)), owed: heldBy(marker, lost, owed) };
  const sync = { marker, name, from, to };
  return { ...marked, base: { ...to, name }, syncs: [...syncsOf(ledger), sync], owed: [...owed, sync] };
}

/** Each step leaves a state from which the same sync can simply be run again. */
async function applyMerge(
  { session, scratch, ledger }: WorkContext,
  { store, history }: Capture,
  merge: FileMerge,
  move: Move,
): Promise<FilledLedger> {
  const { ref } = requireSettled(session);
  const { checkpoint: files, conflicts } = merge;
  const checkpoint =
    files === history.tree
      ? history.head
      : writeCommit(store.objects, { tree: files, parents: [history.head], message: CHECKPOINT });
  const marker = writeCommit(store.objects, {
    tree: merge.settled,
    parents: [checkpoint],
    message: `base moved to ${short(move.to.commit)}`,
  });
  await handToSandbox(scratch, store, marker, history.head);
  setShadowRef(scratch, ref, checkpoint);
  if (conflicts.length > 0)
    writeLedger(session, { ...readLedger(session), conflicts: [...(ledger.conflicts ?? []), ...conflicts] });
  await writeMerge(scratch, store, merge);

  const isLanded = checkpoint !== history.head && history.pending.length === 0 && files === ledger.tip.tree;
  const landed = isLanded ? { ...ledger.landed, [checkpoint]: ledger.tip.commit } : ledger.landed;
  const moved = withSync({ ...ledger, landed, conflicts }, move, marker);
  writeLedger(session, moved);
  for (const name of [ref, BASE_REF]) setShadowRef(scratch, name, marker);
  tellAgent(session, move, merge);
  return moved;
}

/** Brings the branch up to trunk now. If that conflicts, the next commit merges trunk where the sandbox did. */
async function advanceBranch(context: WorkContext): Promise<void> {
  const { session, scratch, config, ledger } = context;
  const owed = ledger.owed[0] as Sync;
  if (owed.from.commit === ledger.tip.commit) return moveBranch(scratch, ledger, { tip: owed.to, owed: [] });
  await withReader(lensOf(session), async (reader) => {
    const replay = new Replay({ scratch, store: scratch.store() }, reader, ledger, () => false);
    await replay.mergeTrunk(owed, undefined, replay.refuse("the sync"));
    const { tip } = await writeCommits(await inspect(replay, context), await Author.of(session.repo, config));
    await moveBranch(scratch, ledger, { tip, owed: [], hasLanded: true });
  });
}

/** Commits that change a file which trunk has renamed or deleted only make sense on the old base. */
async function needsOldBase({ store, history, files }: Capture, { from, to }: Move): Promise<boolean> {
  const removed = (await diffTrees(store, from.tree, to.tree)).filter(({ after }) => !after);
  if (removed.length === 0) return false;
  const committed = history.pending.flatMap(await readChanges(store, history.pending));
  const edited = new Set(
    [...committed, ...(await diffTrees(store, history.tree, files))].map(({ path }) => path),
  );
  return removed.some(({ path }) => edited.has(path));
}

async function stop(session: Session): Promise<void> {
  const stopping = await stopSandbox(session);
  if (!("reason" in stopping)) return;
  throw new OmhError(`the sandbox of ${session.id} ${stopping.outcome}`, {
    evidence: stopping.reason,
    remedy: "Start the engine, then run the command again.",
  });
}

async function findLost({ session, scratch, ledger }: WorkContext): Promise<LostSync[]> {
  if (ledger.markers.length === 0) return [];
  return lostSyncs(ledger, await readHistory(scratch.view(), ledger, readHead(session).commit));
}

/** The move to `target`, unless the session has it, and what the ledger must know of that commit. */
async function moveTo(
  { session, scratch, config, ledger }: WorkContext,
  target: SyncTarget,
  reporter: Reporter,
) {
  const { tip, base, sparse } = ledger;
  const fork = await mergeBase(lensOf(session), target.commit, tip.commit, base.commit);
  if (fork === target.commit) return undefined;
  if (!fork) {
    throw new OmhError(`${target.name} shares no history with ${session.branch}`, {
      remedy: "In a shallow clone, fetch more of it: git fetch --unshallow",
    });
  }
  const { tree, submodules, isProjected } = await plainOf(
    scratch,
    { config, sparse, reporter },
    target.commit,
  );
  const from =
    [base, tip].find(({ commit }) => commit === fork) ??
    (await plainOf(scratch, { config, sparse, reporter: silentReporter }, fork));
  const { name, label, commit } = target;
  return {
    move: { name, label, from: { commit: fork, tree: from.tree }, to: { commit, tree } },
    shape: { submodules, isProjected: ledger.isProjected || isProjected },
  };
}

interface SyncOptions {
  down?: boolean;
  dryRun?: boolean;
  /** Called when the merge is known to be clean, and has only to be written. */
  onClean?: () => void;
}

async function makeMove(
  context: WorkContext,
  move: Move,
  { dryRun, onClean }: SyncOptions,
  reporter: Reporter,
) {
  const { session, scratch, ledger } = context;
  const found = await withFiles(context, await survey(context, requireSettled(session).commit));
  const merge = await mergeIntoFiles(
    scratch,
    found.store,
    found.files,
    move,
    await openConflicts(context, found),
  );
  if (merge.tangled.length > 0) {
    throw new OmhError(`${move.name} has changed what ${session.id} is still resolving from its last sync`, {
      evidence: pathList(context.secrets, merge.tangled),
      remedy: `Have the agent finish these first: omh ${session.id} resume`,
    });
  }
  if (dryRun) return { merge, ledger };
  if (merge.conflicts.length === 0) onClean?.();
  const mustWait =
    move.markers || merge.conflicts.length > 0 || ledger.owed.length > 0 || (await needsOldBase(found, move));
  const moved = await applyMerge(context, found, merge, move);
  if (!mustWait) {
    await advanceBranch({ ...context, ledger: moved }).catch((error) => {
      if (!isOmhError(error)) throw error;
      reporter.notice(`${session.branch} will get ${move.name} at the next commit (${error.message})`);
    });
  }
  return { merge, ledger: moved };
}

/** Merges `target` into a session's files, on the host, while its sandbox is paused. */
export function syncSession(
  session: Session,
  target: SyncTarget,
  { down, dryRun, onClean }: SyncOptions,
  reporter: Reporter,
): Promise<Synced> {
  return changing(session, async (context) => {
    requireHere(session);
    const { id } = session;
    await requireOnItsBranch(session);
    const [, lost, next] = await allDone([
      !down && requireNoTurn(session, `omh ${id} sync --down`),
      findLost(context),
      moveTo(context, target, reporter),
    ]);
    const moves: Move[] = [
      ...lost.map((sync) => ({ ...sync, label: sync.name })),
      ...(next ? [next.move] : []),
    ];
    const base = `${target.name} at ${short(target.commit)}`;
    if (moves.length === 0) {
      await warnOfConflicts(context, reporter);
      return { id, base, outcome: "up to date", files: 0, conflicts: [] };
    }

    const makeAll = async (): Promise<Synced> => {
      const changed = new Set<string>();
      let { ledger } = context;
      for (const move of moves) {
        if (move === next?.move) ledger = { ...ledger, ...next.shape };
        const options = { dryRun, onClean: move === moves.at(-1) ? onClean : undefined };
        const made = await makeMove({ ...context, ledger }, move, options, reporter);
        ledger = made.ledger;
        for (const { path } of made.merge.changes) changed.add(path);
        const conflicts = made.merge.conflicts.map(({ path }) => context.secrets.show(path));
        if (conflicts.length === 0) continue;
        return {
          id,
          base: `${move.name} at ${short(move.to.commit)}`,
          outcome: "conflicts",
          files: changed.size,
          conflicts,
        };
      }
      return { id, base, outcome: "merged", files: changed.size, conflicts: [] };
    };
    if (down && !dryRun) await stop(session);
    return dryRun ? makeAll() : whilePaused(session, makeAll);
  });
}
