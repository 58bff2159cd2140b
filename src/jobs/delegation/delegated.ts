import { IN_FLIGHT } from "../model/job.ts";
import type { Store } from "../store/database.ts";
import { requireJob } from "../store/jobs.ts";
import type { Job } from "../types.ts";

/** A job that delegates is carried on by continuations. The chain as a whole is one delegation of its own coordinator. */
export function firstOf(store: Store, job: Job): Job {
  return job.continues ? firstOf(store, requireJob(store, job.continues)) : job;
}

export function lastOf(store: Store, job: Job): Job {
  return job.phase.name === "continued" ? lastOf(store, requireJob(store, job.phase.continuation)) : job;
}

export function coordinatorOf(store: Store, job: Job): Job | undefined {
  const { parent_job_id: parent } = firstOf(store, job);
  return parent ? requireJob(store, parent) : undefined;
}

export interface Delegated {
  first: Job;
  last: Job;
  outcome: "pending" | "succeeded" | "failed";
}

export function delegatedOf(store: Store, id: string): Delegated {
  const first = requireJob(store, id);
  const last = lastOf(store, first);
  const isPending =
    IN_FLIGHT.includes(last.state) || last.phase.name === "paused" || last.phase.name === "delegating";
  return {
    first,
    last,
    outcome: isPending ? "pending" : last.state === "succeeded" ? "succeeded" : "failed",
  };
}

/** Whether it speaks for its task, which a delegated job does not. */
export const leadsTask = (job: Job): boolean => job.depth === 0;

export const writesTask = (job: Job): boolean => job.action === "implement" && leadsTask(job);
