import type { Repo } from "../core/session.ts";
import type { Tree } from "../core/tree.ts";
import type { Action } from "./actions.ts";
import type { Delegation, Result } from "./result.ts";

export const POLICIES = ["read-only", "auto", "workspace-write", "danger-full-access"] as const;
export type Policy = (typeof POLICIES)[number];

export const JOB_STATES = ["queued", "running", "succeeded", "failed", "blocked", "cancelled"] as const;
export type JobState = (typeof JOB_STATES)[number];

export type BlockerClass =
  "runtime_auth" | "runtime_quota" | "network_outage" | "checkout_contention" | "sandbox_lost";

export interface Pull {
  number: number;
  /** The commit that the job starts from. */
  head: string;
  fork: boolean;
  /** The names of its own branch and of the one that it would merge into. */
  branch?: string;
  base?: string;
}

/** Why a job failed, is blocked or was deferred. `code` is also the name of an event. */
export interface Fault {
  code: string;
  message: string;
  evidence?: string;
  remedy?: string;
}

/** One run of the harness. It is recorded before it starts, and a sandbox starts each name only once. */
export interface Turn {
  name: string;
  prompt: string;
  resume?: string;
  /** What the harness last said that the resumed conversation had cost. */
  paid?: number;
  repairs: number;
  /** What is left of the attempt's time limit. */
  seconds?: number;
}

/** How an attempt came out, kept until its sandbox has been stopped. */
export type Ending =
  | { state: "succeeded" }
  | { state: "failed" | "blocked"; fault: Fault }
  | { state: "queued"; fault: Fault; blocker: BlockerClass; waitMs: number };

export interface Pause {
  kind: "failure" | "questions";
  /** By the steady clock. */
  since: number;
  /** The delegated jobs that failed. */
  /** The delegated jobs that failed. The name is stored, and printed by `--json`. */
  legs: string[];
}

/** Where a job is, with the facts that hold only there. `model/job.ts` moves it from one to the next. */
export type Phase =
  /** It has the fault that deferred it once that wait is over, and the ending of an attempt that a restart cut off. */
  | { name: "queued"; fault?: Fault; ending?: Ending }
  /** `next_retry_at` is by the steady clock. */
  | { name: "deferred"; fault: Fault; next_retry_at: number }
  | { name: "running"; waiting?: string; ending?: Ending }
  /** It is `waiting` while its push is tried again. */
  | { name: "succeeded"; finished_at: number; waiting?: string }
  | { name: "failed" | "blocked" | "cancelled"; finished_at: number; fault: Fault }
  | { name: "delegating"; finished_at: number; awaiting: string[] }
  | { name: "delegation_failed"; finished_at: number; awaiting: string[]; fault: Fault }
  | { name: "paused"; finished_at: number; awaiting: string[]; fault: Fault; pause: Pause }
  /** `continuation` is the job that carries on for it. */
  | { name: "continued"; finished_at: number; continuation: string };

/** What any phase may say, for a reader that does not mind which it is. */
export interface PhaseDetails {
  fault?: Fault;
  ending?: Ending;
  next_retry_at?: number;
  waiting?: string;
  finished_at?: number;
  awaiting?: string[];
  pause?: Pause;
  continuation?: string;
}

/** What was asked for. It never changes. Times are milliseconds since 1970. */
export interface JobSpec {
  id: string;
  action: Action;
  agent: string;
  runtime: string;
  policy: Policy;
  model?: string;
  template?: { name: string; text: string };
  /** Whether it runs in a read-only seat. */
  seat: boolean;
  /** Whether it carries on the agent's harness session. */
  resumes: boolean;
  ephemeral?: true;
  repo: Repo;
  prompt: string;
  /** The comment that asked for it. */
  context?: string;
  lead?: string;
  key?: string;
  /** Whatever its caller needs to deliver the result. Delegated jobs inherit it. */
  origin?: Tree;
  time_limit?: string;
  cost_limit?: number;
  created_at: number;

  root_job_id: string;
  parent_job_id?: string;
  depth: number;
  /** What its coordinator asked for, and the jobs that must succeed first. */
  leg?: Pick<Delegation, "id" | "failure_policy" | "timeout"> & { after: string[] };
  /** The coordinator that this job carries on for. */
  continues?: string;
  /** Why it may not delegate. */
  final?: string;
}

/** What is learnt as it goes on. `updateJob` writes these fields and no others. */
export interface JobProgress {
  pull?: Pull;
  /** The branch or commit to start from, where there is no pull request. */
  base?: string;
  task_id?: string;
  runner?: "docker" | "kubernetes";
  turns: number;
  turn?: Turn;
  /** The earlier job whose session it works in, if not its own. */
  workspace?: string;
  /** Session ids are reused, so reach the session through `sessionOfJob`. */
  session?: string;
  branch?: string;
  /** The commit that it started from, which for a review is the one reviewed. */
  head?: string;
  /** The branch's commit once the work has landed. */
  tip?: string;
  commits?: { commit: string; subject: string }[];
  result?: Result;
  cost?: number;

  /** Set on a delegated job whose failure its coordinator is simply told of. */
  excused?: true;
  /** What a person said on resuming it. */
  guidance?: string;
  /** On a root: how long its tree has been paused, and why it is being wound up. */
  paused_ms?: number;
  wind_up?: string;
}

/** What only `model/job.ts` writes. */
export interface JobLifecycle {
  phase: Phase;
  /** The name that users know its phase by. */
  state: JobState;
  /** The process that answers for its sandbox. A cancelled job has one until that has stopped. */
  owner?: string;
  attempts: number;
  deferrals: number;
  /** What last deferred it. */
  blocker_class?: BlockerClass;
  /** The fault that it was last retried from, which the agent is told of. */
  setback?: Fault;
  updated_at: number;
  started_at?: number;
  /** The same two moments by the steady clock, which waits are counted on. */
  steady: { updated: number; started?: number };
}

export type Job = Readonly<JobSpec & JobProgress & JobLifecycle>;

/** One moment, as the date to show and by the store's steady clock. */
export interface Moment {
  date: number;
  steady: number;
}
