import type { Repo } from "../../core/session.ts";
import type { Action } from "../actions.ts";
import type { Result } from "../result.ts";

export const TERMINAL_TASK_STATES = ["merged", "dismissed", "superseded", "stranded"] as const;
export const OPEN_TASK_STATES = [
  "planned",
  "implementing",
  "pr_open",
  "reviewing",
  "changes_requested",
  "ready_to_merge",
  "checks_failed",
  "blocked",
  "awaiting_human",
  "awaiting_human_merge",
] as const;
export type TaskState = (typeof OPEN_TASK_STATES | typeof TERMINAL_TASK_STATES)[number];

export interface TaskEnd {
  state: (typeof TERMINAL_TASK_STATES)[number];
  /** How it came to end, where its state does not say it all. */
  why?: string;
}

type TaskPhase =
  | { state: Exclude<(typeof OPEN_TASK_STATES)[number], "checks_failed">; why?: undefined }
  | { state: "checks_failed"; why: string }
  | TaskEnd;

/** What its jobs tell it as they go on. `updateTask` writes these fields and no others. */
export interface TaskProgress {
  /** The agent that implements it. */
  lead?: string;
  /** The job that made the session in which its implement jobs work. */
  workspace?: string;
  /** That session's branch, and the last commit that a job landed there. */
  branch?: string;
  tip?: string;
}

export interface TaskDraft extends TaskProgress {
  /** It is unique in its repository. */
  id: string;
  repo: Repo;
  title: string;
  pull?: number;
}

/** One change on its way to trunk, and what its jobs share. */
export type Task = Readonly<TaskDraft & TaskPhase & { created_at: number; updated_at: number }>;

/** What a task hears of its jobs. */
export type JobNews =
  | { type: "job_started" | "job_stopped" | "tree_paused" | "tree_resumed" }
  | { type: "job_succeeded"; decision: Result["decision"] | undefined };

/** All that can happen to a task. `action` is that of the root of the job's tree. */
export type TaskInput =
  | (JobNews & { action: Action })
  | { type: "pull_opened"; pull: number; isJobRunning: boolean }
  | { type: "checks_failed"; why: string }
  | { type: "checks_recovered" }
  | { type: "left_to_person" }
  | { type: "ended"; end: TaskEnd };

export const isTerminal = ({ state }: Task): boolean => TERMINAL_TASK_STATES.some((ended) => ended === state);

/** Whether its last review approved it, so that only its checks decide whether it is ready. */
export const isApproved = ({ state }: Task): boolean =>
  state === "ready_to_merge" || state === "awaiting_human_merge" || state === "checks_failed";

export function newTask(draft: TaskDraft, now: number): Task {
  return { ...draft, state: draft.pull ? "pr_open" : "planned", created_at: now, updated_at: now };
}

function afterJob(task: Task, news: JobNews, action: Exclude<Action, "ask">): TaskPhase {
  switch (news.type) {
    case "job_started":
    case "tree_resumed":
      return { state: action === "review" ? "reviewing" : "implementing" };
    case "job_stopped":
      return { state: "blocked" };
    case "tree_paused":
      return { state: "awaiting_human" };
    case "job_succeeded":
      if (action === "review" && news.decision === "approved") return { state: "ready_to_merge" };
      if (action === "review" && news.decision === "changes_requested") return { state: "changes_requested" };
      return { state: task.pull ? "pr_open" : "implementing" };
  }
}

function nextPhase(task: Task, input: TaskInput): TaskPhase | undefined {
  if (isTerminal(task)) {
    // A stranded task can be dismissed once its work has been seen to. Nothing reopens one that has ended.
    const isSeenTo = task.state === "stranded" && input.type === "ended" && input.end.state === "dismissed";
    return isSeenTo ? input.end : undefined;
  }
  switch (input.type) {
    case "ended":
      return input.end;
    case "pull_opened":
      return input.isJobRunning ? undefined : { state: "pr_open" };
    case "checks_failed":
      return isApproved(task) && task.why !== input.why
        ? { state: "checks_failed", why: input.why }
        : undefined;
    case "checks_recovered":
      return task.state === "checks_failed" ? { state: "ready_to_merge" } : undefined;
    case "left_to_person":
      return task.state === "ready_to_merge" ? { state: "awaiting_human_merge" } : undefined;
    default:
      // A question changes neither the code nor its review, whatever becomes of it.
      return input.action === "ask" ? undefined : afterJob(task, input, input.action);
  }
}

/** The task after `input`. Undefined where that changes nothing. */
export function transition(task: Task, input: TaskInput, now: number): Task | undefined {
  const phase = nextPhase(task, input);
  const moved: Task | undefined = phase && { ...task, why: undefined, ...phase, updated_at: now };
  return input.type === "pull_opened" ? { ...(moved ?? task), pull: input.pull, updated_at: now } : moved;
}
