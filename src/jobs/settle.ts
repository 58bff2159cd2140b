import type { Store } from "./store/database.ts";
import { recordEvent } from "./store/events.ts";
import { requireJob, updateJob } from "./store/jobs.ts";
import { releaseJobLocks } from "./store/locks.ts";
import { findTask, moveTaskOf, type TaskState } from "./store/tasks.ts";
import { advance } from "./tree/advance.ts";
import { delegate } from "./tree/delegate.ts";
import { leadsTask } from "./tree/legs.ts";
import type { Ending, Fault, Job } from "./types.ts";

const MOST_DEFERRALS = 3;

const inFull = ({ message, evidence }: Fault) => (evidence ? `${message}: ${evidence}` : message);

function taskStateAfter(store: Store, job: Job): TaskState | undefined {
  const { action, state, result, repo, task_id } = job;
  if (action === "ask" || !leadsTask(job)) return undefined;
  if (state !== "succeeded") return "blocked";
  if (action === "review" && result?.decision === "approved") return "ready_to_merge";
  if (action === "review" && result?.decision === "changes_requested") return "changes_requested";
  return findTask(store, repo, task_id)?.pull ? "pr_open" : "implementing";
}

function finish(store: Store, id: string, ending: Exclude<Ending, { state: "queued" }>): undefined {
  const fault = "fault" in ending ? ending.fault : undefined;
  const before = requireJob(store, id);
  const { decision, summary, delegations = [], human_questions = [] } = before.result ?? {};
  if (fault) recordEvent(store, before, fault.code, inFull(fault));
  const fixer = decision === "changes_requested" && before.lead ? ` (for ${before.lead} to fix)` : "";
  const kind = fault ? `job.${ending.state}` : "job.finished";
  const job = updateJob(
    store,
    id,
    { state: ending.state, fault, finished_at: Date.now() },
    kind,
    fault?.message ?? `${decision}${fixer}: ${summary}`,
  );
  const goesOn = !fault && delegations.length + human_questions.length > 0;
  const taskState = goesOn ? undefined : taskStateAfter(store, job);
  if (goesOn) delegate(store, job);
  if (taskState) moveTaskOf(store, job, taskState);
  advance(store, id);
}

function defer(store: Store, job: Job, { fault, blocker, waitMs }: Ending & { state: "queued" }): undefined {
  updateJob(store, job.id, { blocker_class: blocker });
  if (job.deferrals >= MOST_DEFERRALS) {
    const message = `${fault.message}, even after ${MOST_DEFERRALS} waits`;
    return finish(store, job.id, {
      state: "failed",
      fault: { ...fault, code: "blocker_retries_exhausted", message },
    });
  }
  const changes = {
    state: "queued",
    fault,
    result: undefined,
    deferrals: job.deferrals + 1,
    next_retry_at: Date.now() + waitMs,
  } as const;
  updateJob(
    store,
    job.id,
    changes,
    "job.deferred",
    `${blocker}, for ${Math.round(waitMs / 1000)} s: ${inFull(fault)}`,
  );
}

/**
 * Ends an attempt in one transaction: the job's state, its locks, its task and whatever follows in its tree.
 * A job that was cancelled meanwhile stays so. `owner` is given when the sandbox could not be stopped.
 */
export function settle(store: Store, id: string, ending: Ending | undefined, owner?: string): void {
  store.transaction(() => {
    const job = updateJob(store, id, { owner, turn: undefined, ending: undefined, waiting: undefined });
    if (!owner) releaseJobLocks(store, id);
    if (job.state !== "running" || !ending) return;
    if (ending.state === "queued") return defer(store, job, ending);
    updateJob(store, id, { blocker_class: undefined });
    finish(store, id, ending);
  });
}
