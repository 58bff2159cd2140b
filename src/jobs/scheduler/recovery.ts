import { context } from "../../core/context.ts";
import { isFromEarlierBoot } from "../../core/processes.ts";
import { reasonOf } from "../../engine/errors.ts";
import { DURATION, durationMs } from "../../profile/quantities.ts";
import type { Runner } from "../attempt/runner.ts";
import { detailsOf } from "../model/job.ts";
import { isLive, NOBODY, thisProcess } from "../owner.ts";
import { scrub } from "../redact.ts";
import { steadyNow } from "../store/clock.ts";
import type { Store } from "../store/database.ts";
import { applyToJob, ownedJobs, requireJob } from "../store/jobs.ts";
import { releaseJobLocks } from "../store/locks.ts";
import type { Job } from "../types.ts";

const MINUTE = 60_000;
const STOP_AGAIN_MS = 10_000;

export function staleAfterMs(given = context().env.OMH_STALE_RUNNING_AFTER ?? ""): number {
  const ms = DURATION.test(given) ? durationMs(given) : undefined;
  return ms && ms >= MINUTE ? ms : 30 * MINUTE;
}

/** Runs `change` unless another process has taken the job meanwhile. */
function ifUnchanged<T>(store: Store, { id, owner, state }: Job, change: () => T): T | undefined {
  return store.transaction(() => {
    const now = requireJob(store, id);
    return now.owner === owner && now.state === state ? change() : undefined;
  });
}

function requeue(store: Store, job: Job, why: string): undefined {
  ifUnchanged(store, job, () => {
    releaseJobLocks(store, job.id);
    applyToJob(store, job.id, { type: "requeued", reason: why });
  });
}

function noteWait(store: Store, job: Job, waiting: string): undefined {
  if (detailsOf(job).waiting !== waiting)
    ifUnchanged(store, job, () => applyToJob(store, job.id, { type: "adoption_delayed", reason: waiting }));
}

type RunnerOf = (job: Job) => Promise<Pick<Runner, "exists">>;

async function recover(store: Store, job: Job, runnerOf: RunnerOf): Promise<Job | undefined> {
  const { id, state, owner = NOBODY, turn } = job;
  const idleMs = steadyNow(store) - job.steady.updated;
  if (state !== "running") {
    const triedJustNow = owner === NOBODY && idleMs < STOP_AGAIN_MS;
    return triedJustNow
      ? undefined
      : ifUnchanged(store, job, () => applyToJob(store, id, { type: "owner_changed", owner: thisProcess() }));
  }
  if (isFromEarlierBoot(owner)) return requeue(store, job, "the machine has restarted");
  if (turn && !detailsOf(job).ending) {
    const exists = await runnerOf(job)
      .then((runner) => runner.exists(job))
      .catch(reasonOf);
    if (typeof exists === "string")
      return noteWait(
        store,
        job,
        scrub(`nothing is assumed while its sandbox cannot be asked about: ${exists}`),
      );
    if (!exists && idleMs >= staleAfterMs())
      return requeue(store, job, "its sandbox and its worker have both gone");
    if (!exists)
      return noteWait(
        store,
        job,
        `its sandbox and its worker have both gone, so it is requeued after ${staleAfterMs() / MINUTE}m`,
      );
  }
  return ifUnchanged(store, job, () => applyToJob(store, id, { type: "adopted", owner: thisProcess() }));
}

/** Deals with the jobs whose process has died. Those that it returns are now this process's to finish. */
export async function adoptOrphans(
  store: Store,
  isSelected: (job: Job) => boolean,
  runnerOf: RunnerOf,
): Promise<Job[]> {
  const orphans = ownedJobs(store).filter((job) => isSelected(job) && !isLive(job.owner ?? NOBODY));
  const adopted = await Promise.all(orphans.map((job) => recover(store, job, runnerOf)));
  return adopted.filter((job) => job !== undefined);
}
