// Queueing a job, and then running it in this process or leaving it to the daemon.
import { UsageError } from "../core/errors.ts";
import { reasonOf } from "../engine/errors.ts";
import { resolveStart } from "../git/start.ts";
import type { Action } from "../jobs/actions.ts";
import { retryJob } from "../jobs/control.ts";
import { resumeJob } from "../jobs/delegation/resume.ts";
import { enqueue } from "../jobs/enqueue.ts";
import { pullFromRemote } from "../jobs/pull-head.ts";
import { runInForeground } from "../jobs/scheduler/foreground.ts";
import { runningDaemon } from "../jobs/store/daemon.ts";
import { openStore, type Store } from "../jobs/store/database.ts";
import { namedRepos, repoNamed } from "../jobs/store/repos.ts";
import type { Job } from "../jobs/types.ts";
import { DURATION } from "../profile/quantities.ts";
import { trustedProfile } from "../session/launch/inputs.ts";
import { openCheckout } from "../session/moved.ts";
import { engineFor } from "../session/state.ts";
import type { Caller } from "./caller.ts";
import { type Following, inTree, type JobInTree } from "./jobs.ts";

/** Given this, a job runs in this process. Without it, and in a dry run, the job is left to the daemon. */
export interface Foreground extends Following {
  /** Called just before the job begins. The signal that it returns cancels the job. */
  interruption(): AbortSignal;
}

export interface Begun extends JobInTree {
  /** What the user should know of the daemon's part in it. */
  notices: string[];
}

function leaveToDaemon(store: Store, queue: () => Job, { dryRun }: Caller): Begun {
  const job = store.transaction(queue, dryRun);
  const isStuck = !dryRun && !runningDaemon(store);
  const notices = isStuck ? ["no daemon is running to take it up. Start one: omh daemon start"] : [];
  return { ...inTree(store, job), notices };
}

function noticesAfter(store: Store, { id, repo, state, commits }: Job): string[] {
  const hasDaemon = runningDaemon(store);
  if (state === "queued" && !hasDaemon)
    return [
      `${id} stays queued for the daemon (omh daemon start). To try it now: omh job retry ${id} --wait`,
    ];
  const watched = namedRepos(store).find((named) => named.repo.key === repo.key);
  if (!watched?.enabled || state !== "succeeded" || !commits?.length) return [];
  const when = hasDaemon ? `To see where: omh job show ${id}` : "Start it: omh daemon start";
  return [`the daemon pushes this to a pull request of ${watched.name}. ${when}`];
}

/** The store is left for the garbage collector to close, since the dispatcher's last chores may still use it. */
async function runHere(
  store: Store,
  queue: () => Job,
  { interruption, ...following }: Foreground & { fromNow?: boolean },
  { reporter }: Caller,
): Promise<Begun> {
  const signal = interruption();
  signal.throwIfAborted();
  const onError = (error: unknown) => reporter.warn(reasonOf(error));
  const job = await runInForeground(store, queue, { ...following, onError }, signal);
  return { ...inTree(store, job), notices: noticesAfter(store, job) };
}

export interface StartRequest {
  action: Action;
  agent: string;
  prompt: string;
  /** A path, or `owner/repo`. By default, the current checkout. */
  repo?: string;
  pr?: string;
  task?: string;
  base?: string;
  lead?: string;
  model?: string;
  timeLimit?: string;
  /** In US dollars. */
  costLimit?: number;
}

function requireUsable({ pr, base, timeLimit, costLimit }: StartRequest): void {
  if (pr && base) throw new UsageError("--pr and --base each say where to start", "Give only one of them.");
  if (timeLimit !== undefined && !DURATION.test(timeLimit))
    throw new UsageError(`${timeLimit} cannot be a time limit`, "Give a time, such as 90s, 30m, 2h or 7d.");
  if (costLimit !== undefined && !(Number.isFinite(costLimit) && costLimit > 0))
    throw new UsageError(`${costLimit} cannot be a cost limit`, "Give US dollars, such as 2.5.");
}

export async function start(
  request: StartRequest,
  here: Foreground | undefined,
  caller: Caller,
): Promise<Begun> {
  requireUsable(request);
  const { action, agent, prompt, pr, task, lead, model } = request;
  const { reporter, dryRun } = caller;
  const store = await openStore({ create: !dryRun });
  const repo = (await repoNamed(store, request.repo)) ?? openCheckout(reporter, dryRun);
  const pull = pr === undefined ? undefined : await pullFromRemote(repo, pr);
  const base = request.base && (await resolveStart(repo, { base: request.base, dryRun: true })).commit;
  const limits = { time_limit: request.timeLimit, cost_limit: request.costLimit };
  const queue = () =>
    enqueue(store, { action, agent, repo, prompt, pull, base, task, lead, model, ...limits });
  store.transaction(queue, true);
  // Only here is there somebody to ask.
  const { settings } = await trustedProfile(repo, reporter, dryRun);
  if (!here || dryRun) return leaveToDaemon(store, queue, caller);
  if (settings.jobs.runner === "docker") await engineFor(repo);
  return runHere(store, queue, here, caller);
}

async function goOn(
  change: (store: Store) => Job,
  here: Foreground | undefined,
  caller: Caller,
): Promise<Begun> {
  const store = await openStore({ create: false });
  const queue = () => change(store);
  if (!here || caller.dryRun) return leaveToDaemon(store, queue, caller);
  return runHere(store, queue, { ...here, fromNow: true }, caller);
}

/** Queues a failed, blocked or cancelled job again, or ends a deferred one's wait. */
export function retry(id: string, here: Foreground | undefined, caller: Caller): Promise<Begun> {
  return goOn((store) => retryJob(store, id), here, caller);
}

/** Tells a paused coordinator how to go on. */
export function resume(
  id: string,
  { verb, text }: { verb: string; text: string },
  here: Foreground | undefined,
  caller: Caller,
): Promise<Begun> {
  return goOn((store) => resumeJob(store, id, verb, text), here, caller);
}
