import { existsSync } from "node:fs";
import { dateNow } from "../core/context.ts";
import { ignored } from "../core/debug.ts";
import type { Repo, Session } from "../core/session.ts";
import { findLedger } from "../git/ledger.ts";
import { findRevision, isAncestor } from "../git/refs.ts";
import { lossesOf } from "../work/losses.ts";
import { branchCommit } from "../workspace/branch.ts";
import { UNFINISHED } from "./model/job.ts";
import { OPEN_TASK_STATES, type Task, type TaskEnd } from "./model/task.ts";
import { sessionOfJob } from "./session.ts";
import type { Store } from "./store/database.ts";
import { listJobs } from "./store/jobs.ts";
import { endTask, findTask, listTasks } from "./store/tasks.ts";

/** Long enough for a disk to be mounted again, or a branch to be put back. */
const QUIET_MS = 86_400_000;

function sessionOfTask({ workspace, repo, created_at }: Task): Session | undefined {
  return workspace ? sessionOfJob({ id: workspace, workspace, repo, created_at }) : undefined;
}

/** False too where the repository lacks one of them. */
export async function holds(repo: Repo, newer: string, older: string): Promise<boolean> {
  const found = await Promise.all([newer, older].map((name) => findRevision(repo, name)));
  return found.every(Boolean) && isAncestor(repo, older, newer);
}

/** What a task's session has that its pull request, last seen at `head`, never got. */
export async function workLeftBy(task: Task, head: string | undefined): Promise<string | undefined> {
  const session = sessionOfTask(task);
  if (!session) return undefined;
  const losses = await lossesOf(session);
  if (losses.length > 0) return `${session.id} has ${losses.join(", and ")}`;
  const [tip, ledger] = [await branchCommit(session), findLedger(session)];
  if (!tip || !ledger?.hasLanded || tip === ledger.pushed?.commit) return undefined;
  return head && (await holds(task.repo, head, tip))
    ? undefined
    : `${session.branch} has commits that were never pushed`;
}

async function endingOf(task: Task): Promise<TaskEnd | undefined> {
  const { repo, branch, tip, pull } = task;
  if (!existsSync(repo.commonDir))
    return { state: "stranded", why: `its checkout is gone from ${repo.root}` };
  if (pull || !branch || !tip || sessionOfTask(task) || (await holds(repo, branch, tip))) return undefined;
  return (await holds(repo, "HEAD", tip))
    ? { state: "merged", why: "its branch was merged and deleted" }
    : { state: "stranded", why: `its session and branch are gone. Its last commit was ${tip}` };
}

/** Ends the tasks that have long had nowhere to go on. It removes nothing. */
export async function endLostTasks(store: Store): Promise<void> {
  const isIdle = (task: Task | undefined) =>
    task &&
    dateNow() - task.updated_at >= QUIET_MS &&
    listJobs(store, { repo: task.repo, task: task.id, states: UNFINISHED }).length === 0;
  for (const task of listTasks(store, { states: OPEN_TASK_STATES }).filter(isIdle)) {
    // A repository that git cannot read says nothing about its tasks.
    const ending = await endingOf(task).catch(ignored);
    store.transaction(() => {
      if (ending && isIdle(findTask(store, task.repo, task.id))) endTask(store, task, ending);
    });
  }
}
