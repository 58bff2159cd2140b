import { dateNow } from "../../core/context.ts";
import { OmhError } from "../../core/errors.ts";
import type { Repo } from "../../core/session.ts";
import {
  type JobNews,
  newTask,
  type Task,
  type TaskDraft,
  type TaskEnd,
  type TaskInput,
  type TaskProgress,
  type TaskState,
  transition,
} from "../model/task.ts";
import { scrub } from "../redact.ts";
import type { Job } from "../types.ts";
import type { Store } from "./database.ts";
import { recordEvent } from "./events.ts";
import { requireJob } from "./jobs.ts";
import { releaseTaskLocks } from "./locks.ts";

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

export function createTask(store: Store, draft: TaskDraft): Task {
  const task = newTask(draft, dateNow());
  store.transaction(() => {
    store.run("INSERT INTO tasks (data) VALUES (?)", store.encode(task));
    recordEvent(store, { repo: task.repo }, `task.${task.state}`, task.id);
  });
  return task;
}

type TaskName = Pick<Task, "repo" | "id">;

function rewrite(store: Store, { repo, id }: TaskName, change: (task: Task) => Task | undefined): Task {
  return store.transaction(() => {
    const before = requireTask(store, repo, id);
    const task = change(before);
    if (!task) return before;
    store.run("UPDATE tasks SET data = ? WHERE repo = ? AND id = ?", store.encode(task), repo.key, id);
    if (task.state !== before.state) recordEvent(store, { repo }, `task.${task.state}`, id);
    return task;
  });
}

/** Records progress. It cannot change the task's state. */
export function updateTask(store: Store, name: TaskName, progress: TaskProgress): Task {
  return rewrite(store, name, (task) => {
    const { lead, workspace, branch, tip } = { ...task, ...progress };
    return { ...task, lead, workspace, branch, tip, updated_at: dateNow() };
  });
}

/** Moves a task by `input`, and returns it as it is then. */
export function applyToTask(store: Store, name: TaskName, input: TaskInput): Task {
  return rewrite(store, name, (task) => transition(task, input, dateNow()));
}

export function tellTaskOf(store: Store, job: Job, news: JobNews): void {
  const task = findTask(store, job.repo, job.task_id);
  if (task) applyToTask(store, task, { ...news, action: requireJob(store, job.root_job_id).action });
}

/** Its branch is free for another task from here on, and its worktree can be reclaimed. */
export function endTask(store: Store, task: Task, { state, why }: TaskEnd): Task {
  return store.transaction(() => {
    releaseTaskLocks(store, task);
    return applyToTask(store, task, { type: "ended", end: { state, why: why && scrub(why) } });
  });
}
