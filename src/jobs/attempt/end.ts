import { advance } from "../delegation/advance.ts";
import { delegate } from "../delegation/delegate.ts";
import { leadsTask } from "../delegation/delegated.ts";
import { IN_FLIGHT } from "../model/job.ts";
import type { Store } from "../store/database.ts";
import { applyToJob, requireJob } from "../store/jobs.ts";
import { releaseJobLocks } from "../store/locks.ts";
import { tellTaskOf } from "../store/tasks.ts";
import type { Ending, Job } from "../types.ts";

/** What follows in its task and its tree from a job's result or fault. */
function passOn(store: Store, job: Job): void {
  const { decision, delegations = [], human_questions = [] } = job.result ?? {};
  const hasSucceeded = job.phase.name === "succeeded";
  if (hasSucceeded && delegations.length + human_questions.length > 0) delegate(store, job);
  else if (leadsTask(job))
    tellTaskOf(store, job, hasSucceeded ? { type: "job_succeeded", decision } : { type: "job_stopped" });
  advance(store, job.id);
}

/**
 * Ends an attempt in one transaction: the job's state, its locks, its task and whatever follows in its tree.
 * A job that was cancelled meanwhile stays so. `owner` is given when the sandbox could not be stopped.
 */
export function endAttempt(store: Store, id: string, ending: Ending | undefined, owner?: string): void {
  store.transaction(() => {
    const wasRunning = requireJob(store, id).state === "running";
    const job = applyToJob(store, id, { type: "released", ending, owner });
    if (!owner) releaseJobLocks(store, id);
    if (wasRunning && !IN_FLIGHT.includes(job.state)) passOn(store, job);
  });
}
