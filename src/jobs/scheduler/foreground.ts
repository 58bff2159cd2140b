import { AsyncResource } from "node:async_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { Attempt } from "../attempt/attempt.ts";
import { runnerFor } from "../attempt/runners.ts";
import { work } from "../attempt/worker.ts";
import { cancelJob } from "../control.ts";
import { lastOf } from "../delegation/delegated.ts";
import { family, followJob, type Watcher } from "../follow.ts";
import { detailsOf, isOpen } from "../model/job.ts";
import { isLive, NOBODY } from "../owner.ts";
import { steadyNow } from "../store/clock.ts";
import type { Store } from "../store/database.ts";
import { eventsOf, lastEventId } from "../store/events.ts";
import { requireJob } from "../store/jobs.ts";
import type { Job } from "../types.ts";
import { Dispatcher } from "./dispatcher.ts";
import { expire } from "./expiry.ts";
import { adoptOrphans } from "./recovery.ts";
import { treeWait } from "./waiting.ts";

const WORKERS = 4;
/** A longer deferral is left to the daemon. */
const LONGEST_WAIT_MS = 60_000;
const STOP_WAIT_MS = 30_000;

/** Waits until the sandboxes of a job and its family have stopped, doing it here for any that nobody else will. */
async function finishStopping(store: Store, id: string): Promise<void> {
  const stopping = () => family(store, id).filter(({ state, owner }) => owner && state !== "running");
  const ids = stopping().map((job) => job.id);
  const orphans = await adoptOrphans(store, (job) => ids.includes(job.id), runnerFor);
  await Promise.all(orphans.map((job) => work(new Attempt(store, job))));
  const deadline = performance.now() + STOP_WAIT_MS;
  while (performance.now() < deadline && stopping().some(({ owner }) => isLive(owner ?? NOBODY)))
    await sleep(50);
}

/** Cancels or winds up a job by `change`, and returns once its sandboxes have stopped, with what went wrong in that. */
export async function stopJob(
  store: Store,
  change: () => Job,
  dryRun: boolean,
): Promise<{ job: Job; warnings: string[] }> {
  const job = store.transaction(change, dryRun);
  const since = lastEventId(store);
  if (!dryRun) await finishStopping(store, job.id);
  const warnings = eventsOf(store, job.id, since).filter(({ kind }) => kind === "warning");
  return { job, warnings: warnings.map(({ message }) => message) };
}

/**
 * Runs the tree of the job that `begin` queues, in this process, for as long as it can get on by itself.
 * Returns the job that has the last word. `interrupt` cancels it.
 */
export async function runInForeground(
  store: Store,
  begin: () => Job,
  watcher: Watcher & { onError(error: unknown): void },
  interrupt: AbortSignal,
): Promise<Job> {
  const dispatcher = new Dispatcher(store, { workers: WORKERS }, watcher.onError);
  // Claimed as it is queued, so that it runs with this shell's keys even where there is a daemon.
  const { root_job_id: root } = store.transaction(() => {
    const job = begin();
    dispatcher.scope.root = job.root_job_id;
    dispatcher.claim();
    return job;
  });
  const last = () => lastOf(store, requireJob(store, root));
  // A listener would otherwise run in the context of whoever aborts, which may have another home.
  const cancel = AsyncResource.bind(() => {
    if (isOpen(last())) cancelJob(store, last().id);
  });
  interrupt.addEventListener("abort", cancel);
  const awaits = (job: Job) =>
    !treeWait(store, job) && (detailsOf(job).next_retry_at ?? 0) < steadyNow(store) + LONGEST_WAIT_MS;
  const upkeep = setInterval(() => Promise.resolve(store).then(expire).catch(watcher.onError), 10_000);
  try {
    await Promise.all([followJob(store, root, { ...watcher, awaits }), dispatcher.start()]);
  } finally {
    interrupt.removeEventListener("abort", cancel);
    clearInterval(upkeep);
    dispatcher.stop();
  }
  await finishStopping(store, root);
  return last();
}
