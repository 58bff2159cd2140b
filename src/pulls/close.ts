import type { Pull } from "../github/pulls.ts";
import { leadsTask } from "../jobs/delegation/delegated.ts";
import { IN_FLIGHT } from "../jobs/model/job.ts";
import { isTerminal, OPEN_TASK_STATES, type Task, type TaskEnd } from "../jobs/model/task.ts";
import { blockerOf } from "../jobs/scheduler/waiting.ts";
import { listJobs } from "../jobs/store/jobs.ts";
import { endTask, listTasks, taskOfPull } from "../jobs/store/tasks.ts";
import { holds, workLeftBy } from "../jobs/stranded.ts";
import type { Watch } from "./watch.ts";

async function successorOf(
  { store, repo }: Watch,
  task: Task,
  pull: Pull,
  open: Pull[],
): Promise<string | undefined> {
  const isSameBranch = (other: Pull) => !other.isFork && !pull.isFork && other.branch === pull.branch;
  const next = open.find((other) => other.head === pull.head || isSameBranch(other));
  if (next) return `pull request ${next.number}`;
  for (const { id, tip } of listTasks(store, { repo, states: OPEN_TASK_STATES }))
    if (id !== task.id && tip && (await holds(repo, tip, pull.head))) return `the task ${id}`;
  return undefined;
}

async function endingOf(watch: Watch, task: Task, pull: Pull | undefined, open: Pull[]): Promise<TaskEnd> {
  const fate = `pull request ${task.pull} ${pull ? `was ${pull.state}` : "is gone"}`;
  const left = await workLeftBy(task, pull?.head);
  if (left) return { state: "stranded", why: `${fate}, and ${left}` };
  if (pull?.state === "merged") return { state: "merged" };
  const successor = pull && (await successorOf(watch, task, pull, open));
  return successor
    ? { state: "superseded", why: `${fate}, and ${successor} has its commits` }
    : { state: "dismissed", why: fate };
}

/** Ends the task of a pull request that is no longer open. While a job may add to its work, it keeps its lock. */
export async function closeTask(
  watch: Watch,
  number: number,
  pull: Pull | undefined,
  open: Pull[] = [],
): Promise<void> {
  const { store, repo } = watch;
  const idleTask = () => {
    const task = taskOfPull(store, repo, number);
    const jobs = task ? listJobs(store, { repo, task: task.id, states: IN_FLIGHT }) : [];
    const isBusy = jobs.some(
      (job) => (job.action === "implement" || !leadsTask(job)) && !blockerOf(store, job),
    );
    return task && !isTerminal(task) && !isBusy ? task : undefined;
  };
  const task = idleTask();
  if (!task) return;
  const ending = await endingOf(watch, task, pull, open);
  store.transaction(() => {
    if (idleTask()?.updated_at === task.updated_at) endTask(store, task, ending);
  });
}
