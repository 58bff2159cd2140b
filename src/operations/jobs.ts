import { OmhError, UsageError } from "../core/errors.ts";
import { cancelJob } from "../jobs/control.ts";
import { killTree } from "../jobs/delegation/resume.ts";
import { type Watcher, watchJob } from "../jobs/follow.ts";
import { stopJob } from "../jobs/scheduler/foreground.ts";
import { openStore, type Store } from "../jobs/store/database.ts";
import { requireJob } from "../jobs/store/jobs.ts";
import { repoNamed } from "../jobs/store/repos.ts";
import type { Job, JobState } from "../jobs/types.ts";
import { type JobView, recentJobs, viewJobs, viewOf } from "../jobs/view.ts";
import { TIMED_OUT } from "../overview/wait.ts";
import type { Caller } from "./caller.ts";

export interface JobInTree {
  job: JobView;
  /** All the jobs of its tree, itself among them. */
  tree: JobView[];
}

export const inTree = (store: Store, job: Job): JobInTree => ({
  job: viewOf(store, job),
  tree: viewJobs(store, { root: job.root_job_id }),
});

/** A home that has no store is left so. */
async function withStore<T>(use: (store: Store) => T | Promise<T>): Promise<T> {
  const store = await openStore({ create: false });
  try {
    return await use(store);
  } finally {
    store.close();
  }
}

export function get(id: string): Promise<JobInTree> {
  return withStore((store) => inTree(store, requireJob(store, id)));
}

export const DEFAULT_LIMIT = 50;

export interface ListRequest {
  /** A path, or `owner/repo`. By default, every repository. */
  repo?: string;
  agent?: string;
  state?: JobState;
  limit?: number;
}

export function list({ repo: word, agent, state, limit = DEFAULT_LIMIT }: ListRequest): Promise<JobView[]> {
  if (!Number.isSafeInteger(limit) || limit < 1)
    throw new UsageError(`${limit} cannot be a limit`, "Give a whole number above 0.");
  return withStore(async (store) => {
    const repo = await repoNamed(store, word);
    return recentJobs(store, { repo, agent, limit, states: state && [state] });
  });
}

export type Following = Pick<Watcher, "onEvent" | "onOutput">;

/** Follows a job that another process runs, and returns the one of its tree that has the last word. */
export function wait(
  id: string,
  { onEvent, onOutput, timeoutMs = Number.POSITIVE_INFINITY }: Following & { timeoutMs?: number },
  { reporter }: Caller,
): Promise<JobInTree> {
  const deadline = performance.now() + timeoutMs;
  const onWait = () => {
    if (performance.now() < deadline) return;
    const remedy = `Wait longer, or look at it: omh job show ${id}`;
    throw new OmhError("timed_out", `${id} has not ended`, { remedy, exitCode: TIMED_OUT });
  };
  return withStore(async (store) => {
    const { why_stuck, suggested_action } = viewOf(store, requireJob(store, id));
    if (why_stuck) reporter.notice([why_stuck, suggested_action].filter(Boolean).join(". "));
    return inTree(store, await watchJob(store, id, { onEvent, onOutput, onWait }));
  });
}

function stop(change: (store: Store) => Job, { dryRun, reporter }: Caller): Promise<JobView> {
  return withStore(async (store) => {
    const { job, warnings } = await stopJob(store, () => change(store), dryRun);
    for (const warning of warnings) reporter.warn(warning);
    return viewOf(store, job);
  });
}

/** Returns once its sandbox has stopped. Its work stays. */
export function cancel(id: string, caller: Caller): Promise<JobView> {
  return stop((store) => cancelJob(store, id), caller);
}

/** Stops a tree, and gives its coordinator one last turn. */
export function kill(id: string, caller: Caller): Promise<JobView> {
  return stop((store) => killTree(store, id), caller);
}
