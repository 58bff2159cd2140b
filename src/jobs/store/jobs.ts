import { OmhError } from "../../core/errors.ts";
import type { Repo } from "../../core/session.ts";
import type { Job, JobState } from "../types.ts";
import type { Parameter, Store } from "./database.ts";
import { recordEvent } from "./events.ts";

export const IN_FLIGHT: readonly JobState[] = ["queued", "running"];
export const UNFINISHED: readonly JobState[] = [...IN_FLIGHT, "blocked"];

const numberOf = (id: string) => Number(/^j?(\d{1,15})$/i.exec(id)?.[1] ?? 0);

export function findJob(store: Store, id: string): Job | undefined {
  return store.documents<Job>("SELECT data FROM jobs WHERE number = ?", numberOf(id))[0];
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
  return store.documents<Job>(sql, ...parameters).reverse();
}

export function ownedJobs(store: Store): Job[] {
  return store.documents("SELECT data FROM jobs INDEXED BY jobs_owned WHERE owner IS NOT NULL");
}

/** The jobs that wait for their delegations or for a person. */
export function openCoordinators(store: Store): Job[] {
  return store.documents("SELECT data FROM jobs INDEXED BY jobs_awaiting WHERE awaiting IS NOT NULL");
}

export function countJobs(store: Store, state: JobState, repo?: Repo): number {
  const sql = `SELECT count(*) AS count FROM jobs WHERE state = ?${repo ? " AND repo = ?" : ""}`;
  return store.all<{ count: number }>(sql, state, ...(repo ? [repo.key] : []))[0]?.count ?? 0;
}

type Given =
  "id" | "state" | "created_at" | "updated_at" | "attempts" | "deferrals" | "turns" | "root_job_id";
export type NewJob = Omit<Job, Given> & { root_job_id?: string };

export function insertJob(store: Store, draft: NewJob): Job {
  return store.transaction(() => {
    const number =
      (store.all<{ last: number | null }>("SELECT max(number) AS last FROM jobs")[0]?.last ?? 0) + 1;
    const [id, now] = [`j${number}`, Date.now()];
    const counters = { created_at: now, updated_at: now, attempts: 0, deferrals: 0, turns: 0 };
    const job: Job = { id, state: "queued", ...draft, root_job_id: draft.root_job_id ?? id, ...counters };
    store.run("INSERT INTO jobs (number, data) VALUES (?, ?)", number, JSON.stringify(job));
    recordEvent(store, job, "queued", `${job.action} by ${job.agent}`);
    return job;
  });
}

/** A change of state cannot be made without the event that tells of it. */
export function updateJob(store: Store, id: string, changes: Partial<Omit<Job, "state">>): Job;
export function updateJob(
  store: Store,
  id: string,
  changes: Partial<Job>,
  kind: string,
  message: string,
): Job;
export function updateJob(store: Store, id: string, changes: Partial<Job>, kind?: string, message = ""): Job {
  return store.transaction(() => {
    const job = { ...requireJob(store, id), updated_at: Date.now(), ...changes };
    store.run("UPDATE jobs SET data = ? WHERE number = ?", JSON.stringify(job), numberOf(id));
    if (kind) recordEvent(store, job, kind, message);
    return job;
  });
}
