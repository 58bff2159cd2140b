import { plural } from "../core/text.ts";
import { detailsOf, UNFINISHED } from "./model/job.ts";
import type { Task } from "./model/task.ts";
import { isLive } from "./owner.ts";
import { redactAll } from "./redact.ts";
import { selector } from "./scheduler/scope.ts";
import { obstacleOf, type Wait } from "./scheduler/waiting.ts";
import { dateLagMs } from "./store/clock.ts";
import { runningDaemon } from "./store/daemon.ts";
import type { Store } from "./store/database.ts";
import { type JobFilter, listJobs } from "./store/jobs.ts";
import { namedRepos } from "./store/repos.ts";
import { findTask } from "./store/tasks.ts";
import type { Job, JobLifecycle, JobProgress, JobSpec, PhaseDetails } from "./types.ts";

/** A job as `--json` prints it: flat, redacted, and with its reason for waiting. Control characters are still in it. */
export type JobView = Omit<JobSpec, "template"> &
  Omit<JobProgress, "turn"> &
  Omit<JobLifecycle, "phase" | "owner" | "steady"> &
  Omit<PhaseDetails, "ending"> &
  Partial<Wait> & { template?: string; pull_number?: number };

const NO_DAEMON = { why_stuck: "no daemon is running", suggested_action: "omh daemon start" };

function queueWait(store: Store, job: Job): Wait {
  const daemon = runningDaemon(store);
  const disabled = namedRepos(store).find(({ repo, enabled }) => repo.key === job.repo.key && !enabled);
  if (disabled && daemon?.scope.root !== job.root_job_id)
    return {
      why_stuck: `${disabled.name} is disabled`,
      suggested_action: `omh watch enable ${disabled.name}`,
    };
  if (!daemon) return NO_DAEMON;
  if (!selector(store, daemon.scope)(job))
    return {
      why_stuck: "not selected by the running daemon",
      suggested_action: "See what it serves: omh daemon status",
    };
  return {
    why_stuck: `waiting for a worker (the daemon has ${plural(daemon.scope.workers, "worker")})`,
    suggested_action: "For more: omh config set daemon.workers <n>, then omh daemon restart",
  };
}

function waitOf(store: Store, job: Job): Wait | undefined {
  const { state, owner } = job;
  const { fault, pause, waiting, awaiting } = detailsOf(job);
  if (state === "queued") return obstacleOf(store, job) ?? queueWait(store, job);
  if (state === "blocked") {
    const why_stuck = pause ? `blocked: awaiting human: ${fault?.message}` : `blocked: ${fault?.message}`;
    return { why_stuck, suggested_action: fault?.remedy ?? `omh job retry ${job.id}` };
  }
  if (state === "running" && owner && !isLive(owner) && !runningDaemon(store))
    return {
      ...NO_DAEMON,
      why_stuck: "the process that ran it has gone, and no daemon is there to adopt it",
    };
  if (waiting) return { why_stuck: waiting };
  return awaiting && { why_stuck: `waiting for its delegations, ${awaiting.join(", ")}` };
}

/** A fix starts only when a person asks, so a review that wants one says how. */
function fixFor({ state, result, lead, task_id, pull }: Job, task: Task | undefined): string | undefined {
  const isWanted = lead && state === "succeeded" && result?.decision === "changes_requested";
  return isWanted && task?.state === "changes_requested" && !pull?.fork
    ? `omh agent implement ${lead} ${pull ? `--pr ${pull.number}` : `--task ${task_id}`}`
    : undefined;
}

/** Times by the steady clock are shown as dates. */
function shownDetails(store: Store, job: Job): Omit<PhaseDetails, "ending"> {
  const { ending, next_retry_at, pause, ...details } = detailsOf(job);
  return {
    ...details,
    next_retry_at: next_retry_at && next_retry_at - dateLagMs(store),
    pause: pause && { ...pause, since: pause.since - dateLagMs(store) },
  };
}

export function viewOf(store: Store, job: Job): JobView {
  const { turn, owner, phase, steady, template, prompt, context, guidance, ...rest } = job;
  const task = findTask(store, job.repo, job.task_id);
  const wait = { suggested_action: detailsOf(job).fault?.remedy ?? fixFor(job, task), ...waitOf(store, job) };
  const derived = { template: template?.name, pull_number: job.pull?.number ?? task?.pull };
  return {
    ...rest,
    ...shownDetails(store, job),
    ...redactAll({ prompt, context, guidance }),
    ...derived,
    ...wait,
  };
}

/** A task as `--json` prints it. */
export function viewOfTask(task: Task) {
  const { id, repo, state, title, lead, workspace, branch, tip, pull, why, created_at, updated_at } = task;
  return { id, repo, state, title, lead, workspace, branch, tip, pull, why, created_at, updated_at };
}

export type TaskView = ReturnType<typeof viewOfTask>;

export function viewJobs(store: Store, filter: JobFilter): JobView[] {
  return listJobs(store, filter).map((job) => viewOf(store, job));
}

/** The newest jobs. Unless a state is asked for, what still waits comes with them however old it is. */
export function recentJobs(store: Store, filter: JobFilter): JobView[] {
  const newest = viewJobs(store, filter);
  const waiting = filter.states ? [] : viewJobs(store, { ...filter, states: UNFINISHED });
  return [...waiting.filter(({ id }) => !newest.some((job) => job.id === id)), ...newest];
}

/** The same jobs with each tree kept together, every job after the one that it came from. Indent by `depth`. */
export function inTreeOrder<T extends Pick<Job, "id" | "parent_job_id">>(jobs: T[]): T[] {
  const ids = new Set(jobs.map(({ id }) => id));
  const below = new Map<string | undefined, T[]>();
  for (const job of jobs) {
    const parent = ids.has(job.parent_job_id ?? "") ? job.parent_job_id : undefined;
    if (!below.get(parent)?.push(job)) below.set(parent, [job]);
  }
  const walk = (id: string | undefined): T[] =>
    (below.get(id) ?? []).flatMap((job) => [job, ...walk(job.id)]);
  return walk(undefined);
}
