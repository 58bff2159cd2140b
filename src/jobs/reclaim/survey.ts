import { dateNow } from "../../core/context.ts";
import { ignored } from "../../core/debug.ts";
import { messageOf } from "../../core/errors.ts";
import type { Repo, Session } from "../../core/session.ts";
import { allSessions } from "../../home/sessions.ts";
import { durationMs } from "../../profile/quantities.ts";
import { readRecord, type SessionRecord } from "../../session/records.ts";
import { detailsOf, IN_FLIGHT, isOpen } from "../model/job.ts";
import { isTerminal } from "../model/task.ts";
import { blockerOf } from "../scheduler/waiting.ts";
import { sessionOfJob } from "../session.ts";
import { settingsOf } from "../settings.ts";
import type { Store } from "../store/database.ts";
import { findJob, listJobs } from "../store/jobs.ts";
import { listLocks } from "../store/locks.ts";
import { findTask } from "../store/tasks.ts";
import type { Job } from "../types.ts";
import { CLEANUP_STATES, type CleanupState, readCleanupRecords } from "./records.ts";

/** A session that a job made, and whether the store lets it go. What is in it is only looked at on removal. */
export interface JobWorktree {
  /** The job that made it. */
  id: string;
  session: Session;
  state: CleanupState;
  reason: string;
  /** Whether what is left in it lands on its branch, so that it can go. Otherwise that is for a person to do. */
  savesWork?: boolean;
}

type Standing = Omit<JobWorktree, "id" | "session">;
const pinned = (reason: string): Standing => ({ state: "pinned", reason });

/** From the disk, so that the cost follows the worktrees that exist and not the jobs that have ever run. */
function jobSessions(): { session: Session; record: SessionRecord; id: string }[] {
  return allSessions().flatMap((session) => {
    try {
      const record = readRecord(session);
      return record?.job ? { session, record, id: record.job } : [];
    } catch (error) {
      // A record that cannot be read names no job, so it is never removed from here.
      ignored(error);
      return [];
    }
  });
}

/** Nothing says which worktree such a job is using, so it could be any. */
function malformedJob(store: Store): string | undefined {
  const sql = `SELECT number FROM jobs WHERE (state IS NULL OR state IN ('queued', 'running', 'blocked'))
    AND (state IS NULL OR repo IS NULL OR json_type(data, '$.id') IS NOT 'text'
      OR coalesce(json_type(data, '$.workspace'), 'text') <> 'text'
      OR coalesce(json_type(data, '$.session'), 'text') <> 'text') LIMIT 1`;
  const [row] = store.all<{ number: number }>(sql);
  return row && `j${row.number}`;
}

function afterGrace(job: Job, record: SessionRecord): Standing {
  const setting = settingsOf(job.repo).workflow.delegation_worktree_ttl;
  const [ttl, endedAt] = [durationMs(setting), detailsOf(job).finished_at ?? job.updated_at];
  if (!ttl) return pinned("workflow.delegation_worktree_ttl is off");
  const usedAt = Date.parse(record.usedAt);
  if (dateNow() - Math.max(endedAt, usedAt) < ttl)
    return pinned(`it is kept for ${setting} after its last use`);
  // What a person has since done in it is theirs, and so are the files of a job that they asked to implement.
  const savesWork = usedAt <= endedAt && (job.parent_job_id !== undefined || job.action !== "implement");
  return { state: "reclaimable", reason: `it has not been used for ${setting}`, savesWork };
}

function standingOf(store: Store, id: string, session: Session, record: SessionRecord): Standing {
  const { repo } = session;
  const job = findJob(store, id);
  if (job?.repo.key !== repo.key || sessionOfJob(job)?.uid !== session.uid)
    return { state: "unproven", reason: `the store has no job ${id} that made it` };
  if (record.seat && !job.owner && job.state !== "running")
    return { state: "reclaimable", reason: "its seat was left behind" };

  const ofTask = job.task_id === undefined ? [] : listJobs(store, { repo, task: job.task_id });
  const ofTree = listJobs(store, { root: job.root_job_id });
  const task = findTask(store, repo, job.task_id);
  // Nobody need come back to a blocked job of a task that has ended. What it left in the worktree still keeps that.
  const isOver = task?.workspace === id && isTerminal(task);
  const isMoving = (each: Job) => IN_FLIGHT.includes(each.state) && !blockerOf(store, each);
  const users = [job, ...ofTask.filter(({ workspace }) => workspace === id), ...ofTree];
  const user = users.find((each) => each.owner || (isOver ? isMoving(each) : isOpen(each)));
  if (user) return pinned(`${user.id} is not finished`);
  if (task?.workspace !== id) return afterGrace(job, record);

  if (!isTerminal(task)) return pinned(`the task ${task.id} is ${task.state}`);
  const waiting = ofTask.find(isMoving);
  if (waiting) return pinned(`${waiting.id} is not finished`);
  const lock = listLocks(store, repo).find(({ name, owner }) => name === session.branch || owner === task.id);
  if (lock) return pinned(`${lock.owner} holds the ${lock.kind} lock on ${lock.name}`);
  return { state: "reclaimable", reason: `the task ${task.id} is ${task.state}` };
}

/** What the store says of each job's worktree now. */
export function surveyWorktrees(store: Store, only?: string): JobWorktree[] {
  const found = jobSessions().filter(({ id }) => only === undefined || id === only);
  const malformed = found.length > 0 && malformedJob(store);
  return found.map(({ id, session, record }) => {
    if (malformed)
      return { id, session, ...pinned(`the unfinished job ${malformed} has a malformed record`) };
    try {
      return { id, session, ...standingOf(store, id, session, record) };
    } catch (error) {
      return { id, session, state: "unproven", reason: messageOf(error) };
    }
  });
}

export interface Cleanup extends Pick<JobWorktree, "id" | "state" | "reason"> {
  session: string;
  repo: string;
  worktree: string;
  failures: number;
}

export function cleanupOf({ id, session, state, reason }: JobWorktree, failures = 0): Cleanup {
  return {
    id,
    state,
    reason,
    session: session.id,
    repo: session.repo.root,
    worktree: session.worktree,
    failures,
  };
}

/** Each worktree, with what the last attempt to remove it found. */
export function listCleanups(store: Store, repo?: Repo): Cleanup[] {
  const worktrees = surveyWorktrees(store).filter(({ session }) => !repo || session.repo.key === repo.key);
  const records = worktrees.length > 0 ? readCleanupRecords(store) : undefined;
  return worktrees.map((held) => {
    const last = held.state === "reclaimable" ? records?.get(held.id) : undefined;
    return cleanupOf({ ...held, ...last }, last?.failures);
  });
}

export function countCleanups(store: Store, repo?: Repo): Record<CleanupState, number> {
  const states = listCleanups(store, repo).map(({ state }) => state);
  const counts = CLEANUP_STATES.map((wanted) => [wanted, states.filter((state) => state === wanted).length]);
  return Object.fromEntries(counts);
}
