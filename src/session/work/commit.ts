import { OmhError } from "../../core/errors.ts";
import type { Reporter } from "../../core/reporter.ts";
import type { Session } from "../../core/session.ts";
import { moveBranch, requireOnItsBranch } from "../../git/branch.ts";
import { Author } from "../../git/harvest/identity.ts";
import { mergeOwed, replayPicks } from "../../git/harvest/keep.ts";
import { inspect, writeCommits } from "../../git/harvest/land.ts";
import { Damaged } from "../../git/harvest/quarantine.ts";
import { Conflict, Replay } from "../../git/harvest/replay.ts";
import { type History, type Numbered, subjectOf } from "../../git/history.ts";
import { lensOf } from "../../git/layout.ts";
import type { Ledger } from "../../git/ledger.ts";
import { type ObjectReader, withReader } from "../../git/object-reader.ts";
import { rawOf, underAny } from "../../git/raw.ts";
import { isAncestor } from "../../git/refs.ts";
import { omhPaths } from "../../git/secrets/secrets.ts";
import { requireSettled, takeFilesInstead } from "../../git/shadow.ts";
import {
  type Capture,
  captureConsistently,
  type Survey,
  survey,
  surveyFiles,
  surveyFilesAlone,
} from "./capture.ts";
import { runChecks } from "./checks.ts";
import { changing, type WorkContext } from "./context.ts";
import {
  requireAllCanLand,
  requireCarriedSkipped,
  requireHandovers,
  requireNoneStranded,
  requireSyncsHeld,
} from "./guards.ts";
import { type Range, requireMergesLast, selectCommits } from "./selection.ts";
import { type Editor, editMessage, editPicks } from "./todo.ts";

export interface HarvestOptions {
  dryRun?: boolean;
  noVerify?: boolean;
  skipCarried?: boolean;
  skipSubmodules?: boolean;
  allowConflicts?: boolean;
}

export interface Harvest {
  id: string;
  branch: string;
  /** The branch's commit afterwards. */
  tip: string;
  /** The new commits, oldest first. In a dry run they have no ids. */
  commits: { commit: string | undefined; subject: string }[];
  /** How many of the sandbox's commits are still to land. */
  pending: number;
}

interface Job extends WorkContext {
  options: HarvestOptions;
  reporter: Reporter;
  reader: ObjectReader;
  author: Promise<Author>;
  /** The tracked paths of `carry_in` that are left out. */
  isSkipped(path: string): boolean;
}

function harvesting(
  session: Session,
  options: HarvestOptions,
  reporter: Reporter,
  work: (job: Job) => Promise<Harvest>,
): Promise<Harvest> {
  return changing(session, async (context) => {
    await requireOnItsBranch(session);
    const isSkipped = underAny(requireCarriedSkipped(context, options.skipCarried));
    const author = Author.of(session.repo, context.config);
    author.catch(() => {});
    try {
      return await withReader(lensOf(session), (reader) =>
        work({ ...context, options, reporter, reader, author, isSkipped }),
      );
    } catch (error) {
      if (!(error instanceof Conflict)) throw error;
      throw new OmhError(
        `${error.label} does not apply to ${session.branch}: ${context.secrets.show(error.path)} conflicts`,
        {
          remedy: `The branch is untouched. Include the commits that it builds on (omh ${session.id} log),\nor ${takeFilesInstead(session)}`,
        },
      );
    }
  });
}

interface Handover {
  /** The sandbox's commits that count as landed afterwards. */
  taken: Numbered[];
  history: History | undefined;
  changes: Partial<Ledger>;
  /** Runs once the work has passed, and before any commit is made. */
  finish?: () => Promise<void>;
}

async function land(
  job: Job,
  replay: Replay,
  { taken, history, changes, finish }: Handover,
): Promise<Harvest> {
  const { session, ledger, secrets, options } = job;
  const inspected = () => inspect(replay, { ...job, allowConflicts: options.allowConflicts });
  if (finish) await inspected().then(finish);
  const passed = await inspected();
  const author = replay.steps.length > 0 ? await job.author : undefined;
  const made = author && !options.dryRun ? await writeCommits(passed, author) : undefined;
  const tip = made?.tip ?? replay.start;
  if (!options.dryRun) {
    const landed = { ...ledger.landed, ...Object.fromEntries(taken.map(({ id }) => [id, tip.commit])) };
    for (const [{ sources }, commit] of made?.commits ?? []) for (const id of sources) landed[id] = commit;
    const owed = ledger.owed.filter((each) => !replay.steps.some(({ trunk }) => trunk?.owed === each));
    const hasLanded = ledger.hasLanded || replay.steps.length > 0;
    await moveBranch(job.scratch, ledger, {
      tip,
      landed,
      owed,
      hasLanded,
      foreign: replay.foreignPaths,
      ...changes,
    });
  }
  return {
    id: session.id,
    branch: session.branch,
    tip: options.dryRun ? ledger.tip.commit : tip.commit,
    commits: replay.steps.map((step) => ({
      commit: made?.commits.get(step),
      subject: secrets.show(subjectOf(step)),
    })),
    pending: (history?.pending.length ?? 0) - taken.length,
  };
}

export interface KeepOptions extends HarvestOptions {
  /** Without one, every pending commit lands, and then whatever is uncommitted. */
  selection?: Range[];
  editor?: Editor;
}

/** `commit --keep`: replays the sandbox's commits onto the session's branch, as the user. */
export function keepCommits(session: Session, options: KeepOptions, reporter: Reporter): Promise<Harvest> {
  return harvesting(session, options, reporter, async (job) => {
    const { ledger, secrets, scratch } = job;
    const { selection, editor } = options;
    requireSettled(session);
    if (!options.noVerify) await runChecks(job, reporter, options.dryRun ?? false);
    const found = await captureConsistently(job, () => survey(job, requireSettled(session).commit));
    const { history, store, files, edits } = found;
    const syncs = await requireSyncsHeld(job, found, reporter);
    requireHandovers(job, history);
    await requireNoneStranded(job, found, reporter);
    await requireAllCanLand(job, found, options.skipSubmodules);

    const chosen = selection ? selectCommits(session, history, selection) : history.pending;
    const isEdited = editor && chosen.length > 0;
    const picks = isEdited
      ? await editPicks(editor, chosen, secrets.show)
      : chosen.map((commit) => ({ commit }));
    if (selection || isEdited) requireMergesLast(session, history, picks);
    const isAll = !selection && picks.length === chosen.length;
    const { isPlaced } = omhPaths(secrets.carried);
    const replay = new Replay(
      { scratch, store },
      job.reader,
      ledger,
      (path) => isPlaced(path) || job.isSkipped(path),
    );
    const uncommitted = new Set(edits.paths);
    await replayPicks(replay, history, picks, isAll ? { files, uncommitted } : undefined);

    const taken = picks.map(({ commit }) => commit);
    const changes = isAll
      ? {
          handovers: [history.head],
          syncs,
          squashed: ledger.squashed.filter((path) => uncommitted.has(path)),
        }
      : { handovers: [...(ledger.handovers ?? []), ...taken.map(({ id }) => id)] };
    return land(job, replay, { taken, history, changes });
  });
}

async function squash(
  job: Job,
  found: Capture<History | undefined>,
  message: string | Editor,
): Promise<Harvest> {
  const { session, ledger, secrets, scratch, options } = job;
  const { history, store, files, edits } = found;
  const syncs = await requireSyncsHeld(job, found, job.reporter);
  await requireAllCanLand(job, found, options.skipSubmodules);
  const { isOmhs } = omhPaths(secrets.carried);
  // A branch with nothing of its own needs no merge to catch up with a sync.
  const startsAtBase =
    ledger.owed.length > 0 && (await isAncestor(session.repo, ledger.tip.commit, ledger.base.commit));
  const { commit, tree } = startsAtBase ? ledger.base : ledger.tip;
  const isLeftOut = (path: string) => isOmhs(path) || job.isSkipped(path);
  const replay = new Replay({ scratch, store }, job.reader, ledger, isLeftOut, { commit, tree });
  if (!startsAtBase) await mergeOwed(replay, files);

  const changes = await replay.changesTo(files);
  const draft = {
    label: "the commit",
    message: typeof message === "string" ? rawOf(message) : "",
    sources: [],
  };
  const step = await replay.draft(draft, [replay.head], changes, (_path, theirs) => theirs);
  replay.caughtUp(changes);
  const last = step.edits.size > 0 ? replay.push(step) : replay.head;
  if (last) last.message = draft.message;
  const write = async (editor: Editor) => {
    const notes = [...step.edits.keys()].slice(0, 100).map((path) => `  ${secrets.show(path)}`);
    if (last) last.message = rawOf(await editMessage(editor, "", notes));
  };
  return land(job, replay, {
    taken: history?.pending ?? [],
    history,
    changes: { handovers: history ? [history.head] : null, syncs, squashed: edits.paths, owed: [] },
    finish: typeof message === "string" || options.dryRun ? undefined : () => write(message),
  });
}

/** `commit -m`: one commit of the files as they stand. It works whatever state the sandbox's repository is in. */
export function commitFiles(
  session: Session,
  message: string | Editor,
  options: HarvestOptions,
  reporter: Reporter,
): Promise<Harvest> {
  return harvesting(session, options, reporter, async (job) => {
    if (!options.noVerify) await runChecks(job, reporter, options.dryRun ?? false);
    const found = await captureConsistently(job, () => surveyFiles(job));
    return squash(job, found, message).catch(async (error) => {
      if (!(error instanceof Damaged)) throw error;
      const alone = await captureConsistently(job, (): Promise<Survey<undefined>> => surveyFilesAlone(job));
      return squash(job, { ...alone, history: found.history }, message);
    });
  });
}
