import { detailsOf, STATE_OF } from "../model/job.ts";
import type { Job, Phase, PhaseDetails } from "../types.ts";

/** A job as it is stored: flat, with its state in place of its phase, so that SQL can select by either. */
export type JobRecord = Omit<Job, "phase" | "steady"> & PhaseDetails & Partial<Pick<Job, "steady">>;

export function recordOf(job: Job): JobRecord {
  const { phase, ...rest } = job;
  return { ...rest, ...detailsOf(job), state: STATE_OF[phase.name] };
}

function phaseOf(record: JobRecord): Phase {
  const { state, ending, next_retry_at, waiting, awaiting, pause, continuation } = record;
  const { finished_at = record.updated_at, fault = { code: state, message: `it is ${state}` } } = record;
  switch (state) {
    case "queued":
      return next_retry_at
        ? { name: "deferred", fault, next_retry_at }
        : { name: "queued", fault: record.fault, ending };
    case "running":
      return { name: "running", waiting, ending };
    case "succeeded":
      if (continuation) return { name: "continued", finished_at, continuation };
      return awaiting
        ? { name: "delegating", finished_at, awaiting }
        : { name: "succeeded", finished_at, waiting };
    case "blocked":
      if (pause) return { name: "paused", finished_at, awaiting: awaiting ?? [], fault, pause };
      return awaiting
        ? { name: "delegation_failed", finished_at, awaiting, fault }
        : { name: "blocked", finished_at, fault };
    case "failed":
    case "cancelled":
      return { name: state, finished_at, fault };
  }
}

export function jobFrom(record: JobRecord): Job {
  const { fault, ending, next_retry_at, waiting, finished_at, awaiting, pause, continuation, ...rest } =
    record;
  const steady = record.steady ?? { updated: record.updated_at, started: record.started_at };
  return { ...rest, phase: phaseOf(record), steady };
}
