import { dateNow } from "../core/context.ts";
import type { Repo } from "../core/session.ts";
import { isAllowedOn, listAgents } from "./agents.ts";
import { UNFINISHED } from "./model/job.ts";
import { OPEN_TASK_STATES, type Task } from "./model/task.ts";
import { countCleanups } from "./reclaim/survey.ts";
import { type DaemonRecord, runningDaemon } from "./store/daemon.ts";
import type { Store } from "./store/database.ts";
import { countJobs } from "./store/jobs.ts";
import { type Lock, listLocks } from "./store/locks.ts";
import { listTasks } from "./store/tasks.ts";
import { JOB_STATES } from "./types.ts";
import { type JobView, type TaskView, viewJobs, viewOfTask } from "./view.ts";

const MOST_SHOWN = 20;
const WEEK_MS = 7 * 86_400_000;

const isRecent = ({ updated_at }: Task) => dateNow() - updated_at < WEEK_MS;

export interface Status {
  daemon: DaemonRecord | null;
  agents: string[];
  jobs: Record<string, number>;
  /** The newest of them, as are the tasks. */
  unfinished: JobView[];
  tasks: TaskView[];
  locks: Lock[];
  worktrees: ReturnType<typeof countCleanups>;
}

export function readStatus(store: Store, repo: Repo | undefined): Status {
  const stranded = listTasks(store, { repo, states: ["stranded"], limit: MOST_SHOWN });
  return {
    daemon: runningDaemon(store) ?? null,
    agents: listAgents(store).flatMap((agent) => (!repo || isAllowedOn(agent, repo) ? agent.name : [])),
    jobs: Object.fromEntries(JOB_STATES.map((state) => [state, countJobs(store, state, repo)])),
    unfinished: viewJobs(store, { repo, states: UNFINISHED, limit: MOST_SHOWN }),
    tasks: [
      ...stranded.filter(isRecent),
      ...listTasks(store, { repo, states: OPEN_TASK_STATES, limit: MOST_SHOWN }),
    ].map(viewOfTask),
    locks: listLocks(store, repo),
    worktrees: countCleanups(store, repo),
  };
}
