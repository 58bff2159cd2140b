import { detailsOf } from "../model/job.ts";
import { steadyNow } from "../store/clock.ts";
import type { Store } from "../store/database.ts";
import { openCoordinators, requireJob } from "../store/jobs.ts";
import type { Job } from "../types.ts";

export const LIMITS = { depth: 8, width: 16, jobs: 64, hours: 2 };

/** The coordinators in a job's tree that wait for a person. */
export function pausedIn(store: Store, { root_job_id }: Job): Job[] {
  return openCoordinators(store).filter(
    (job) => job.phase.name === "paused" && job.root_job_id === root_job_id,
  );
}

/** Why a tree must finish now, if it must. */
export function windUpReason(store: Store, job: Job): string | undefined {
  const { wind_up, steady, created_at, paused_ms = 0 } = requireJob(store, job.root_job_id);
  const pauses = pausedIn(store, job).flatMap((paused) => detailsOf(paused).pause?.since ?? []);
  const now = Math.min(steadyNow(store), ...pauses);
  const isOverdue = now - (steady.started ?? created_at) - paused_ms > LIMITS.hours * 3_600_000;
  return wind_up ?? (isOverdue ? `a tree may run for only ${LIMITS.hours} hours` : undefined);
}
