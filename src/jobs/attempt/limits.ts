import { durationMs } from "../../profile/quantities.ts";
import type { Settings } from "../../profile/settings-schema.ts";
import { JobFault } from "../faults.ts";
import type { Job } from "../types.ts";

/** A coordinator can shorten the limit of a job that it delegates, but not lengthen it. */
export function timeLimitMs(job: Job, { jobs }: Settings): number | undefined {
  const limits = [job.time_limit ?? jobs.time_limit, job.leg?.timeout ?? "off"].flatMap(
    (time) => durationMs(time) ?? [],
  );
  return limits.length > 0 ? Math.min(...limits) : undefined;
}

export function outOfTime(what: string): JobFault {
  return new JobFault(
    "failed",
    "time_limit_exceeded",
    `${what} passed the job's time limit, and was stopped`,
    {
      remedy: "To allow more: omh repo set jobs.time_limit <time>, or --time-limit for one job",
    },
  );
}

export const costLimit = (job: Job, { jobs }: Settings): number | undefined =>
  job.cost_limit ?? jobs.cost_limit;

export function requireWithin(limit: number, spent: number): void {
  if (spent <= limit) return;
  throw new JobFault(
    "failed",
    "cost_limit_exceeded",
    `it spent $${spent.toPrecision(3)}, over its limit of $${limit}, and was stopped`,
    {
      remedy: "To allow more: omh repo set jobs.cost_limit <dollars>, or --cost-limit for one job",
    },
  );
}
