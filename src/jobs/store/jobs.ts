import { OmhError } from "../../core/errors.ts";
import type { Repo } from "../../core/session.ts";
import { type JobInput, newJob, type Step, touched, transition } from "../model/job.ts";
import type { Job, JobProgress, JobSpec, JobState } from "../types.ts";
import { momentOf } from "./clock.ts";
import type { Parameter, Store } from "./database.ts";
import { recordEvent } from "./events.ts";
import { type JobRecord, jobFrom, recordOf } from "./record.ts";

const numberOf = (id: string) => Number(/^j?(\d{1,15})$/i.exec(id)?.[1] ?? 0);

/** The jobs whose `data` a query selects. */
export function selectJobs(store: Store, sql: string, ...parameters: Parameter[]): Job[] {
  return store.documents<JobRecord>(sql, ...parameters).map(jobFrom);
}

export function findJob(store: Store, id: string): Job | undefined {
  return selectJobs(store, "SELECT data FROM jobs WHERE number = ?", numberOf(id))[0];
}

export function requireJob(store: Store, id: string): Job {
  const job = findJob(store, id);
  if (job) return job;
  throw new OmhError("not_found", `there is no job ${id}`, { remedy: "List them: omh job list" });
}

export interface JobFilter {
  repo?: Repo;
  states?: readonly JobState[];
  agent?: string;
  root?: string;
  /** These two go with `repo`. */
  task?: string;
  pull?: number;
  key?: string;
  /** Only the newest so many. */
  limit?: number;
}

/** Oldest first. */
export function listJobs(store: Store, { repo, states, limit = -1, ...equal }: JobFilter = {}): Job[] {
  const { agent, root, task, pull, key } = equal;
  const given = Object.entries({ repo: repo?.key, agent, root, task, pull, key }).filter(
    ([, value]) => value !== undefined,
  );
  // The plus keeps SQLite off an index that would walk an agent's whole history.
  const conditions = given.map(([column]) => `${column === "agent" && states ? "+" : ""}${column} = ?`);
  if (states) conditions.push(`state IN (${states.map(() => "?")})`);
  const parameters: Parameter[] = [...given.map(([, value]) => value), ...(states ?? []), limit];
  const sql = `SELECT data FROM jobs WHERE ${conditions.join(" AND ") || "1"} ORDER BY number DESC LIMIT ?`;
  return selectJobs(store, sql, ...parameters).reverse();
}

export function ownedJobs(store: Store): Job[] {
  return selectJobs(store, "SELECT data FROM jobs INDEXED BY jobs_owned WHERE owner IS NOT NULL");
}

/** The jobs that wait for their delegations or for a person. */
export function openCoordinators(store: Store): Job[] {
  return selectJobs(store, "SELECT data FROM jobs INDEXED BY jobs_awaiting WHERE awaiting IS NOT NULL");
}

export function countJobs(store: Store, state: JobState, repo?: Repo): number {
  const sql = `SELECT count(*) AS count FROM jobs WHERE state = ?${repo ? " AND repo = ?" : ""}`;
  return store.all<{ count: number }>(sql, state, ...(repo ? [repo.key] : []))[0]?.count ?? 0;
}

export type NewJob = Omit<JobSpec & JobProgress, "id" | "created_at" | "turns" | "root_job_id"> & {
  root_job_id?: string;
};

/** A job is never written without the events that tell of the change. */
function save(store: Store, { job, log }: Step): Job {
  const sql = "INSERT INTO jobs (number, data) VALUES (?1, ?2) ON CONFLICT (number) DO UPDATE SET data = ?2";
  store.run(sql, numberOf(job.id), store.encode(recordOf(job)));
  for (const [kind, message] of log) recordEvent(store, job, kind, message);
  return job;
}

export function insertJob(store: Store, draft: NewJob): Job {
  return store.transaction(() => {
    const [{ last = 0 } = {}] = store.all<{ last: number }>(
      "SELECT coalesce(max(number), 0) AS last FROM jobs",
    );
    const id = `j${last + 1}`;
    return save(store, newJob({ id, ...draft, root_job_id: draft.root_job_id ?? id }, momentOf(store)));
  });
}

/** Moves a job by `input`, if its phase takes that. For news that may come too late to matter. */
export function tryOnJob(store: Store, id: string, input: JobInput): Job | undefined {
  return store.transaction(() => {
    const step = transition(requireJob(store, id), input, momentOf(store));
    return step && save(store, step);
  });
}

/** Moves a job by `input`, which the caller knows that its phase takes. */
export function applyToJob(store: Store, id: string, input: JobInput): Job {
  const job = tryOnJob(store, id, input);
  if (job) return job;
  throw new Error(`${id} is ${requireJob(store, id).phase.name}, where "${input.type}" cannot happen`);
}

/** Records progress. It cannot change the job's phase. */
export function updateJob(store: Store, id: string, progress: Partial<JobProgress>): Job {
  return store.transaction(() => {
    const before = requireJob(store, id);
    const { phase, state } = before;
    return save(store, { job: touched({ ...before, ...progress, phase, state }, momentOf(store)), log: [] });
  });
}
