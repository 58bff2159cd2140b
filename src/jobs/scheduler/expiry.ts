import { dateNow } from "../../core/context.ts";
import { durationMs } from "../../profile/quantities.ts";
import { cancelBlocked } from "../control.ts";
import { windUpReason } from "../delegation/limits.ts";
import { windUpTree } from "../delegation/resume.ts";
import { detailsOf, UNFINISHED } from "../model/job.ts";
import { isTerminal, type Task } from "../model/task.ts";
import { settingsIfReadable } from "../settings.ts";
import { steadyNow } from "../store/clock.ts";
import type { Store } from "../store/database.ts";
import { recordEvent } from "../store/events.ts";
import { findJob, listJobs, openCoordinators, requireJob } from "../store/jobs.ts";
import { type Lock, listLocks, releaseLock } from "../store/locks.ts";
import type { Job } from "../types.ts";

const DAY_MS = 86_400_000;

/** Nothing expires on a guess. */
function ttlOf({ repo }: Job, key: "blocked_ttl" | "escalation_ttl"): number {
  return durationMs(settingsIfReadable(repo)?.orchestrate[key] ?? "off") ?? Infinity;
}

function expireTrees(store: Store): void {
  for (const { id } of openCoordinators(store)) {
    store.transaction(() => {
      const job = requireJob(store, id);
      const { awaiting, pause } = detailsOf(job);
      if (!awaiting || requireJob(store, job.root_job_id).wind_up) return;
      const isIgnored = pause && steadyNow(store) - pause.since > ttlOf(job, "escalation_ttl");
      if (isIgnored) recordEvent(store, job, "escalation_ttl_expired", "nobody resumed it in time");
      const reason = isIgnored
        ? "nobody answered in time"
        : job.state !== "blocked" && windUpReason(store, job);
      if (reason) windUpTree(store, job.root_job_id, reason);
    });
  }
}

function isAbandoned(store: Store, { repo, kind, owner, since }: Lock): boolean {
  if (kind !== "branch") return !findJob(store, owner)?.owner;
  if (dateNow() - since < DAY_MS) return false;
  const [task] = store.documents<Task>("SELECT data FROM tasks WHERE repo = ? AND id = ?", repo, owner);
  if (!task) return true;
  const isQuiet = isTerminal(task) && dateNow() - task.updated_at >= DAY_MS;
  return isQuiet && listJobs(store, { repo: task.repo, task: task.id, states: UNFINISHED }).length === 0;
}

/** What comes about by the passing of time alone. */
export function expire(store: Store): void {
  expireTrees(store);
  const overdue = listJobs(store, { states: ["blocked"] }).filter(
    (job) => job.phase.name !== "paused" && steadyNow(store) - job.steady.updated > ttlOf(job, "blocked_ttl"),
  );
  cancelBlocked(store, overdue, "blocked_ttl_expired", "it was blocked for longer than blocked_ttl");
  store.transaction(() => {
    for (const lock of listLocks(store)) if (isAbandoned(store, lock)) releaseLock(store, lock);
  });
}
