import type {
  Ending,
  Fault,
  Job,
  JobProgress,
  JobSpec,
  JobState,
  Moment,
  Pause,
  Phase,
  PhaseDetails,
} from "../types.ts";

const MOST_DEFERRALS = 3;

/** The state that users see for each phase. */
export const STATE_OF: Record<Phase["name"], JobState> = {
  queued: "queued",
  deferred: "queued",
  running: "running",
  succeeded: "succeeded",
  delegating: "succeeded",
  continued: "succeeded",
  failed: "failed",
  blocked: "blocked",
  delegation_failed: "blocked",
  paused: "blocked",
  cancelled: "cancelled",
};

export const IN_FLIGHT: readonly JobState[] = ["queued", "running"];
export const UNFINISHED: readonly JobState[] = [...IN_FLIGHT, "blocked"];

export const detailsOf = ({ phase: { name: _name, ...details } }: Job): PhaseDetails => details;

/** Whether it, or something that it delegated, has yet to end. */
export const isOpen = ({ state, phase }: Job): boolean => UNFINISHED.includes(state) || "awaiting" in phase;

/** All that can happen to a job. */
export type JobInput =
  | { type: "claimed"; owner: string }
  /** With no `reason`, the wait is over. */
  | { type: "waiting"; reason: string | undefined }
  | { type: "attempt_ended"; ending: Ending }
  /** `owner` is given when the sandbox could not be stopped. */
  | { type: "released"; ending: Ending | undefined; owner?: string }
  | { type: "owner_changed"; owner: string }
  | { type: "adopted"; owner: string }
  | { type: "adoption_delayed"; reason: string }
  | { type: "requeued"; reason: string }
  | { type: "wait_skipped" }
  | { type: "probe_passed"; detail: string }
  | { type: "probe_failed"; detail: string; waitMs: number }
  | { type: "cancelled"; fault: Fault }
  | { type: "retried"; guidance?: string }
  | { type: "delivery_failed"; fault: Fault }
  | { type: "delegated"; legs: { name: string; job: string }[] }
  | { type: "delegation_failed"; fault: Fault }
  | { type: "paused"; kind: Pause["kind"]; legs: string[]; fault: Fault }
  | { type: "resumed"; reason: string }
  | { type: "continued"; by: string; final?: string };

/** A line of `omh job events`. */
type LogEntry = [kind: string, message: string];

export interface Step {
  job: Job;
  log: LogEntry[];
}

export function touched(job: Job, now: Moment): Job {
  return { ...job, updated_at: now.date, steady: { ...job.steady, updated: now.steady } };
}

function enter(job: Job, phase: Phase, ...log: LogEntry[]): Step {
  return { job: { ...job, phase, state: STATE_OF[phase.name] }, log };
}

export function newJob(draft: Omit<JobSpec & JobProgress, "created_at" | "turns">, now: Moment): Step {
  const job: Job = {
    ...draft,
    phase: { name: "queued" },
    state: "queued",
    created_at: now.date,
    updated_at: now.date,
    steady: { updated: now.steady },
    attempts: 0,
    deferrals: 0,
    turns: 0,
  };
  return { job, log: [["queued", `${job.action} by ${job.agent}`]] };
}

const inFull = ({ message, evidence }: Fault) => (evidence ? `${message}: ${evidence}` : message);

function start(job: Job, owner: string, now: Moment): Step {
  const attempts = job.attempts + 1;
  const steady = { ...job.steady, started: now.steady };
  return enter(
    { ...job, owner, attempts, started_at: now.date, steady },
    { name: "running", ending: detailsOf(job).ending },
    ["started", `attempt ${attempts}`],
  );
}

function succeed(job: Job, now: Moment): Step {
  const { decision, summary } = job.result ?? {};
  const fixer = decision === "changes_requested" && job.lead ? ` (for ${job.lead} to fix)` : "";
  const message = `${decision}${fixer}: ${summary}`;
  return enter(job, { name: "succeeded", finished_at: now.date }, ["job.finished", message]);
}

function giveUp(job: Job, name: "failed" | "blocked", fault: Fault, now: Moment): Step {
  const phase = { name, fault, finished_at: now.date };
  return enter(job, phase, [fault.code, inFull(fault)], [`job.${name}`, fault.message]);
}

function defer(job: Job, { fault, waitMs }: { fault: Fault; waitMs: number }, now: Moment): Step {
  if (job.deferrals >= MOST_DEFERRALS) {
    const message = `${fault.message}, even after ${MOST_DEFERRALS} waits`;
    return giveUp(job, "failed", { ...fault, code: "blocker_retries_exhausted", message }, now);
  }
  return enter(
    { ...job, result: undefined, deferrals: job.deferrals + 1 },
    { name: "deferred", fault, next_retry_at: now.steady + waitMs },
    ["job.deferred", `${job.blocker_class}, for ${Math.round(waitMs / 1000)} s: ${inFull(fault)}`],
  );
}

/** A job that was cancelled or retried meanwhile stays so, whatever its attempt came to. */
function release(job: Job, ending: Ending | undefined, now: Moment): Step {
  if (job.phase.name !== "running") return { job, log: [] };
  if (!ending) return enter(job, { name: "running" });
  if (ending.state === "queued") return defer({ ...job, blocker_class: ending.blocker }, ending, now);
  const unblocked = { ...job, blocker_class: undefined };
  return ending.state === "succeeded"
    ? succeed(unblocked, now)
    : giveUp(unblocked, ending.state, ending.fault, now);
}

function retry(job: Job, guidance = job.guidance): Step {
  const afresh: Job = {
    ...job,
    turn: undefined,
    result: undefined,
    cost: undefined,
    setback: job.phase.name === "cancelled" ? undefined : detailsOf(job).fault,
    blocker_class: undefined,
    deferrals: 0,
    wind_up: undefined,
    guidance,
  };
  return enter(afresh, { name: "queued" }, ["retried", `it was ${job.state}`]);
}

function pause(job: Job, { kind, legs, fault }: JobInput & { type: "paused" }, now: Moment): Step {
  const { finished_at = now.date, awaiting = [], pause: earlier } = detailsOf(job);
  const since = earlier?.since ?? now.steady;
  const message = `${fault.message.replace(/(?<![.?!])$/, ".")} To go on: ${fault.remedy}`;
  const phase: Phase = { name: "paused", finished_at, awaiting, fault, pause: { kind, legs, since } };
  return enter(job, phase, ["job.needs_attention", message]);
}

function carryOn(job: Job, finished_at: number, { by, final }: JobInput & { type: "continued" }): Step {
  const message = `${by} carries on${final ? `, for the last time: ${final}` : ""}`;
  return enter(job, { name: "continued", finished_at, continuation: by }, ["continuation_queued", message]);
}

/** What follows from an input in one phase alone. */
function inPhase(job: Job, input: JobInput, now: Moment): Step | undefined {
  const { phase } = job;
  switch (phase.name) {
    case "queued":
      return input.type === "claimed" ? start(job, input.owner, now) : undefined;
    case "deferred": {
      const ready: Phase = { name: "queued", fault: phase.fault };
      if (input.type === "claimed") return start(job, input.owner, now);
      if (input.type === "wait_skipped") return enter(job, ready, ["retried", "its wait was cut short"]);
      if (input.type === "probe_passed") return enter(job, ready, ["auth_probe_passed", input.detail]);
      if (input.type !== "probe_failed") return undefined;
      const next_retry_at = now.steady + input.waitMs;
      return enter(job, { ...phase, next_retry_at }, ["auth_probe_failed", input.detail]);
    }
    case "running":
      if (input.type === "waiting") return enter(job, { ...phase, waiting: input.reason });
      if (input.type === "attempt_ended") return enter(job, { ...phase, ending: input.ending });
      if (input.type === "adoption_delayed")
        return enter(job, { ...phase, waiting: input.reason }, ["waiting", input.reason]);
      if (input.type === "adopted") {
        const entry: LogEntry = ["adopted", "the process that ran it has gone"];
        return enter({ ...job, owner: input.owner }, { ...phase, waiting: undefined }, entry);
      }
      if (input.type !== "requeued") return undefined;
      // Its turn and ending stay on record, so that what did finish is read and not run again.
      return enter({ ...job, owner: undefined }, { name: "queued", ending: phase.ending }, [
        "requeued",
        input.reason,
      ]);
    case "succeeded": {
      const { finished_at } = phase;
      if (input.type === "waiting") return enter(job, { ...phase, waiting: input.reason });
      if (input.type === "paused") return pause(job, input, now);
      if (input.type === "continued") return carryOn(job, finished_at, input);
      if (input.type === "delivery_failed") {
        const { fault } = input;
        return enter(job, { name: "blocked", finished_at, fault }, ["job.blocked", fault.message]);
      }
      if (input.type !== "delegated") return undefined;
      const awaiting = input.legs.map((delegated) => delegated.job);
      const told = input.legs.map((delegated) => `${delegated.name} is ${delegated.job}`).join(", ");
      return enter(job, { name: "delegating", finished_at, awaiting }, ["delegated", told]);
    }
    case "delegating": {
      if (input.type === "paused") return pause(job, input, now);
      if (input.type === "continued") return carryOn(job, phase.finished_at, input);
      if (input.type !== "delegation_failed") return undefined;
      const { fault } = input;
      return enter(job, { ...phase, name: "delegation_failed", fault }, ["job.blocked", fault.message]);
    }
    case "paused":
    case "delegation_failed": {
      const { finished_at, awaiting } = phase;
      if (input.type === "paused") return pause(job, input, now);
      if (input.type === "resumed")
        return enter(job, { name: "delegating", finished_at, awaiting }, ["resumed", input.reason]);
      return input.type === "retried" && phase.name !== "paused" ? retry(job, input.guidance) : undefined;
    }
    case "failed":
    case "blocked":
    case "cancelled":
      return input.type === "retried" ? retry(job, input.guidance) : undefined;
    case "continued":
      return undefined;
    default:
      return phase satisfies never;
  }
}

/** The job after `input`, and what to log. Undefined where that cannot happen to a job in its phase. */
export function transition(before: Job, input: JobInput, now: Moment): Step | undefined {
  // An orphan is requeued once it has long been untouched, so looking at it does not count.
  const job = input.type === "adoption_delayed" ? before : touched(before, now);
  switch (input.type) {
    // A sandbox can outlast the attempt, so these two come in any phase.
    case "owner_changed":
      return { job: { ...job, owner: input.owner }, log: [] };
    case "released":
      return release({ ...job, owner: input.owner, turn: undefined }, input.ending, now);
    case "cancelled": {
      const { fault } = input;
      const phase: Phase = { name: "cancelled", fault, finished_at: now.date };
      return isOpen(job) ? enter(job, phase, [fault.code, fault.message]) : undefined;
    }
    default:
      return inPhase(job, input, now);
  }
}
