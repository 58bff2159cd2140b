import type { Reporter } from "../../core/reporter.ts";
import type { Session } from "../../core/session.ts";
import type { Guest } from "../../sandbox/call.ts";
import type { PlanInput } from "../../sandbox/plan/input.ts";
import type { Harvest } from "../../work/commit.ts";
import type { Store } from "../store/database.ts";
import type { Job } from "../types.ts";

/** What a runner is given. It may throw `Deferral`, `JobFault` or `Unanswered`. */
export interface Assignment {
  store: Store;
  /** As it is now. `job.turn` is set if a harness may already be running. */
  job: Job;
  /** What it is told becomes the job's events, and the title of a `progress` its reason for waiting. */
  reporter: Reporter;
  /** Aborted when the job is cancelled or out of time, and when the worker has done with it. */
  signal: AbortSignal;
}

/** A job's sandbox, running. */
export interface JobSandbox {
  session: Session;
  input: PlanInput;
  /** Sentences for the agent's prompt. */
  notes?: string[];
  guest: Guest;
  /** Checks, scans and harvests the work onto the session's branch. It may be called again after a crash. */
  land(): Promise<Harvest>;
  /** Why the harness was killed, if it was for want of memory. */
  explainExit?(code: number): Promise<string | undefined>;
}

export interface Runner {
  /** Starts the job's sandbox, or adopts the one that it has. */
  open(assignment: Assignment): Promise<JobSandbox>;
  /** Whether it still has one. It throws when it cannot tell. */
  exists(job: Job): Promise<boolean>;
  /** Ends all that runs for the job, once the host holds its work. It may be called at any time, and again. */
  stop(job: Job, reporter: Reporter): Promise<void>;
}
