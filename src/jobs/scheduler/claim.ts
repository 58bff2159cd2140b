import { dateNow } from "../../core/context.ts";
import { leadsTask } from "../delegation/delegated.ts";
import { thisProcess } from "../owner.ts";
import type { Store } from "../store/database.ts";
import { recordEvent } from "../store/events.ts";
import { applyToJob, listJobs, requireJob } from "../store/jobs.ts";
import { takeLock } from "../store/locks.ts";
import { tellTaskOf } from "../store/tasks.ts";
import type { Job } from "../types.ts";
import { type Scope, selector } from "./scope.ts";
import { claimsOf, obstacleOf } from "./waiting.ts";

const REPEAT_MS = 5 * 60_000;

function start(store: Store, job: Job): Job {
  for (const claim of claimsOf(job)) takeLock(store, claim);
  if (leadsTask(job)) tellTaskOf(store, job, { type: "job_started" });
  return applyToJob(store, job.id, { type: "claimed", owner: thisProcess() });
}

function noteHeldBack(store: Store, job: Job, reason: string): void {
  const sql =
    "SELECT 1 FROM events WHERE job = ? AND kind = 'dispatch_held_back' AND message = ? AND abs(at - ?) < ?";
  if (store.all(sql, job.id, reason, dateNow(), REPEAT_MS).length === 0)
    recordEvent(store, job, "dispatch_held_back", reason);
}

/** Makes up to `free` jobs this process's, oldest first. With `explain`, each that is passed over is told why. */
export function claimJobs(store: Store, scope: Scope, free: number, explain = true): Job[] {
  if (free <= 0 && !explain) return [];
  const queued = listJobs(store, scope.root ? { root: scope.root } : { states: ["queued"] }).filter(
    ({ state }) => state === "queued",
  );
  if (queued.length === 0) return [];
  return store.transaction(() => {
    const isSelected = selector(store, scope);
    const claimed: Job[] = [];
    const budget = `budget: ${scope.workers === 1 ? "the one worker is" : `all ${scope.workers} workers are`} busy`;
    for (const { id } of queued) {
      const isFull = claimed.length >= free;
      if (isFull && !explain) break;
      const job = requireJob(store, id);
      if (job.state !== "queued") continue;
      const reason = isSelected(job)
        ? (obstacleOf(store, job)?.why_stuck ?? (isFull ? budget : undefined))
        : "not selected by this daemon";
      if (!reason) claimed.push(start(store, job));
      else if (explain && job.phase.name !== "deferred") noteHeldBack(store, job, reason);
    }
    return claimed;
  });
}
