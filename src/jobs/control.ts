import { OmhError } from "../core/errors.ts";
import type { Repo } from "../core/session.ts";
import { requireAble } from "./agents.ts";
import { advance, withdraw } from "./delegation/advance.ts";
import { coordinatorOf, delegatedOf, firstOf, leadsTask, writesTask } from "./delegation/delegated.ts";
import { pausedIn } from "./delegation/limits.ts";
import { detailsOf, isOpen, UNFINISHED } from "./model/job.ts";
import { isTerminal, type Task } from "./model/task.ts";
import { redactAll } from "./redact.ts";
import { steadyNow } from "./store/clock.ts";
import type { Store } from "./store/database.ts";
import { applyToJob, listJobs, requireJob, tryOnJob, updateJob } from "./store/jobs.ts";
import { endTask, findTask, requireTask, tellTaskOf } from "./store/tasks.ts";
import type { Fault, Job } from "./types.ts";

/** Cancels a job and all that it delegated. Whoever runs it then stops its sandbox, and its work stays. */
export function cancelJob(store: Store, id: string, code = "cancelled", message = "it was cancelled"): Job {
  return store.transaction(() => {
    const job = requireJob(store, id);
    if (!isOpen(job))
      throw new OmhError("wrong_state", `${job.id} is already ${job.state}`, {
        remedy: `See it: omh job show ${job.id}`,
      });
    withdraw(store, job, code, message);
    const state = findTask(store, job.repo, job.task_id)?.state;
    const leftItsTask =
      job.state === "running" || (state === "awaiting_human" && pausedIn(store, job).length === 0);
    if (leftItsTask && leadsTask(job)) tellTaskOf(store, job, { type: "job_stopped" });
    advance(store, job.id);
    return requireJob(store, job.id);
  });
}

/** Queues a job afresh, in the session that has its work so far. */
export function requeue(store: Store, job: Job, guidance?: string): void {
  for (const id of detailsOf(job).awaiting ?? [])
    withdraw(store, delegatedOf(store, id).last, "cancelled", `${job.id} was retried`);
  applyToJob(store, job.id, { type: "retried", guidance });
  updateJob(store, firstOf(store, job).id, { excused: undefined });
}

/** A job that is deferred is let off the rest of its wait. */
export function retryJob(store: Store, id: string): Job {
  return store.transaction(() => {
    const job = requireJob(store, id);
    const refuse = (why: string, remedy = `See it: omh job show ${job.id}`) =>
      new OmhError("wrong_state", `${job.id} ${why}`, { remedy });
    const { phase } = job;
    if (phase.name === "deferred") return applyToJob(store, job.id, { type: "wait_skipped" });
    if (!["failed", "blocked", "cancelled"].includes(job.state))
      throw refuse(`is ${job.state}, and only a failed, blocked or cancelled job can be retried`);
    if (phase.name === "paused") throw refuse("is waiting for a person", phase.fault.remedy);
    const coordinator = coordinatorOf(store, job);
    if (coordinator && !detailsOf(coordinator).awaiting?.includes(firstOf(store, job).id))
      throw refuse(
        "belongs to a tree that has gone on without it",
        `See the tree: omh job show ${job.root_job_id}`,
      );
    const task = writesTask(job) ? findTask(store, job.repo, job.task_id) : undefined;
    if (task && isTerminal(task))
      throw refuse(
        `belongs to the task ${task.id}, which is ${task.state}`,
        `Start another from its work: omh agent implement ${job.agent}${job.branch ? ` --base ${job.branch}` : ""} <prompt>`,
      );
    if (!job.ephemeral) requireAble(store, job.agent, job.repo, job.action);
    requeue(store, job);
    advance(store, job.id);
    return requireJob(store, job.id);
  });
}

/** For a result that could not be delivered. The job keeps its result and its commits. */
export function blockJob(store: Store, id: string, fault: Fault): void {
  store.transaction(() => {
    const job = tryOnJob(store, id, { type: "delivery_failed", fault: redactAll(fault) });
    if (job && leadsTask(job)) tellTaskOf(store, job, { type: "job_stopped" });
  });
}

export function blockedJobs(
  store: Store,
  { olderThanMs = 0, ...filter }: { olderThanMs?: number; repo?: Repo; agent?: string },
): Job[] {
  const now = steadyNow(store);
  return listJobs(store, { ...filter, states: ["blocked"] }).filter(
    ({ steady }) => Math.max(0, now - steady.updated) >= olderThanMs,
  );
}

/** Cancels those that are still blocked: cancelling one can settle another of its tree. */
export function cancelBlocked(store: Store, jobs: Job[], code?: string, message?: string): void {
  store.transaction(() => {
    for (const { id } of jobs)
      if (requireJob(store, id).state === "blocked") cancelJob(store, id, code, message);
  });
}

/** A stranded task can be dismissed too, once its work has been seen to. */
export function dismissTask(store: Store, repo: Repo, id: string): Task {
  return store.transaction(() => {
    const task = requireTask(store, repo, id);
    if (isTerminal(task) && task.state !== "stranded")
      throw new OmhError("wrong_state", `${id} is already ${task.state}`, {
        remedy: "List the tasks: omh task list",
      });
    const [busy] = listJobs(store, { repo, task: id, states: UNFINISHED });
    if (busy)
      throw new OmhError("busy", `${id} has a job that is ${busy.state}`, {
        remedy: `First: omh job cancel ${busy.id}`,
      });
    return endTask(store, task, { state: "dismissed" });
  });
}
