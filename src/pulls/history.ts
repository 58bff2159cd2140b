import { writesTask } from "../jobs/delegation/delegated.ts";
import { latestReviews } from "../jobs/reviews.ts";
import type { Store } from "../jobs/store/database.ts";
import { selectJobs } from "../jobs/store/jobs.ts";
import { findTask } from "../jobs/store/tasks.ts";
import type { Job } from "../jobs/types.ts";
import type { Verdict } from "./gate/gate.ts";
import type { Watch } from "./watch.ts";

export function pullOf(store: Store, job: Job): number | undefined {
  return job.pull?.number ?? findTask(store, job.repo, job.task_id)?.pull;
}

/** The pull request or issue that a job belongs to. */
export function threadOf(store: Store, job: Job): number | undefined {
  const asked = job.origin?.thread;
  return typeof asked === "number" ? asked : pullOf(store, job);
}

/** Oldest first, including those that its tasks ran before it was opened. */
export function jobsOfPull({ store, repo }: Watch, number: number): Job[] {
  const sql = `SELECT data FROM jobs WHERE number IN (
    SELECT number FROM jobs WHERE repo = ?1 AND pull = ?2
    UNION SELECT number FROM jobs WHERE repo = ?1 AND task IN (SELECT id FROM tasks WHERE repo = ?1 AND pull = ?2)
  ) ORDER BY number`;
  return selectJobs(store, sql, repo.key, number);
}

/** A task that began without this pull request can have come by it in one way only: its work was pushed and opened. */
export function wasOpenedByAgent(watch: Watch, number: number): boolean {
  const firstOfEach = new Map(
    jobsOfPull(watch, number)
      .reverse()
      .map((job) => [job.task_id, job]),
  );
  return [...firstOfEach.values()].some((job) => writesTask(job) && !job.pull);
}

export function agentVerdicts({ store, repo }: Watch, jobs: Job[], head: string): Verdict[] {
  // A person may have opened the pull request from an agent's work.
  const ofHead = selectJobs(
    store,
    "SELECT data FROM jobs WHERE repo = ? AND data ->> '$.tip' = ?",
    repo.key,
    head,
  );
  const implementers = [...jobs, ...ofHead]
    .filter(({ action, attempts }) => action === "implement" && attempts > 0)
    .map(({ agent }) => agent.toLowerCase());
  return latestReviews(jobs).map(({ agent, head: commit = "", result }) => ({
    reviewer: agent,
    commit,
    approves: result?.decision === "approved",
    isImplementer: implementers.includes(agent.toLowerCase()),
  }));
}
