import { OmhError } from "../../core/errors.ts";
import type { Repo } from "../../core/session.ts";
import { scrub } from "../redact.ts";
import type { Store } from "./database.ts";
import { recordEvent } from "./events.ts";
import { releaseTaskLocks } from "./locks.ts";

export const TERMINAL_TASK_STATES = ["merged", "dismissed", "superseded", "stranded"] as const;
export const OPEN_TASK_STATES = [
  ...["planned", "implementing", "pr_open", "reviewing", "changes_requested", "ready_to_merge"],
  ...["blocked", "awaiting_human", "awaiting_human_merge"],
] as const satisfies string[];
export type TaskState = (typeof OPEN_TASK_STATES | typeof TERMINAL_TASK_STATES)[number];

/** One change on its way to trunk, and what its jobs share. Its id is unique in its repository. */
export interface Task {
  id: string;
  repo: Repo;
  state: TaskState;
  title: string;
  /** The agent that implements it. */
  lead?: string;
  /** The job that made the session in which its implement jobs work. */
  workspace?: string;
  /** That session's branch, and the last commit that a job landed there. */
  branch?: string;
  tip?: string;
  pull?: number;
  /** How it came to end, where its state does not say it all. */
  why?: string;
  created_at: number;
  updated_at: number;
}

export const isTerminal = ({ state }: Task): boolean => TERMINAL_TASK_STATES.some((ended) => ended === state);

export function findTask(store: Store, repo: Repo, id: string | undefined): Task | undefined {
  return store.documents<Task>("SELECT data FROM tasks WHERE repo = ? AND id = ?", repo.key, id)[0];
}

export function requireTask(store: Store, repo: Repo, id: string): Task {
  const task = findTask(store, repo, id);
  if (task) return task;
  throw new OmhError("not_found", `${repo.root} has no task ${id}`, { remedy: "List them: omh task list" });
}

export function taskOfPull(store: Store, repo: Repo, pull: number): Task | undefined {
  return store.documents<Task>(
    "SELECT data FROM tasks WHERE repo = ? AND pull = ? ORDER BY rowid DESC",
    repo.key,
    pull,
  )[0];
}

/** Oldest first. */
export function listTasks(
  store: Store,
  { repo, states, limit = -1 }: { repo?: Repo; states?: readonly TaskState[]; limit?: number } = {},
): Task[] {
  const inStates = states ? `AND state IN (${states.map(() => "?")})` : "";
  const sql = `SELECT data FROM tasks WHERE repo = coalesce(?, repo) ${inStates} ORDER BY rowid DESC LIMIT ?`;
  return store.documents<Task>(sql, repo?.key, ...(states ?? []), limit).reverse();
}

export function createTask(store: Store, draft: Omit<Task, "created_at" | "updated_at">): Task {
  const task = { ...draft, created_at: Date.now(), updated_at: Date.now() };
  store.transaction(() => {
    store.run("INSERT INTO tasks (data) VALUES (?)", JSON.stringify(task));
    recordEvent(store, { repo: task.repo }, `task.${task.state}`, task.id);
  });
  return task;
}

export function updateTask(
  store: Store,
  { repo, id }: Pick<Task, "repo" | "id">,
  changes: Partial<Task>,
): Task {
  return store.transaction(() => {
    const before = requireTask(store, repo, id);
    const task = { ...before, updated_at: Date.now(), ...changes };
    store.run("UPDATE tasks SET data = ? WHERE repo = ? AND id = ?", JSON.stringify(task), repo.key, id);
    if (task.state !== before.state) recordEvent(store, { repo }, `task.${task.state}`, id);
    return task;
  });
}

/** What happens to a job never reopens a task that has ended. */
export function moveTaskOf(store: Store, job: { repo: Repo; task_id?: string }, state: TaskState): void {
  const task = findTask(store, job.repo, job.task_id);
  if (task && !isTerminal(task)) updateTask(store, task, { state });
}

export interface TaskEnd extends Pick<Task, "why"> {
  state: (typeof TERMINAL_TASK_STATES)[number];
}

/** Its branch is free for another task from here on, and its worktree can be reclaimed. */
export function endTask(store: Store, task: Task, { state, why }: TaskEnd): Task {
  return store.transaction(() => {
    releaseTaskLocks(store, task);
    return updateTask(store, task, { state, why: why && scrub(why) });
  });
}
