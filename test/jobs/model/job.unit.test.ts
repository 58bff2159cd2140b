import { expect, test } from "vitest";
import { detailsOf, type JobInput, newJob, STATE_OF, transition } from "../../../src/jobs/model/job.ts";
import { jobFrom, recordOf } from "../../../src/jobs/store/record.ts";
import type { Ending, Job, Phase } from "../../../src/jobs/types.ts";

type Name = Phase["name"];

const THEN = { date: 100, steady: 150 };
const NOW = { date: 1000, steady: 5000 };
const fault = { code: "broke", message: "it broke", remedy: "mend it" };
const ended = { finished_at: 100 };
const awaiting = ["j2"];
const SUCCESS: Ending = { state: "succeeded" };
const OUTAGE: Ending = { state: "queued", fault, blocker: "network_outage", waitMs: 30_000 };

const PHASES: Record<Name, Phase> = {
  queued: { name: "queued" },
  deferred: { name: "deferred", fault, next_retry_at: 200 },
  running: { name: "running" },
  succeeded: { name: "succeeded", ...ended },
  failed: { name: "failed", fault, ...ended },
  blocked: { name: "blocked", fault, ...ended },
  cancelled: { name: "cancelled", fault, ...ended },
  delegating: { name: "delegating", awaiting, ...ended },
  delegation_failed: { name: "delegation_failed", awaiting, fault, ...ended },
  paused: { name: "paused", awaiting, fault, pause: { kind: "failure", since: 150, legs: [] }, ...ended },
  continued: { name: "continued", continuation: "j3", ...ended },
};
const NAMES = Object.keys(STATE_OF) as Name[];

function jobIn(name: Name, more: Partial<Job> = {}): Job {
  const repo = { root: "/app", commonDir: "/app/.git", key: "app" };
  const asked = { action: "ask", agent: "ada", runtime: "claude", policy: "auto", prompt: "Why?" } as const;
  const draft = { ...asked, id: "j1", root_job_id: "j1", depth: 0, repo, seat: false, resumes: false };
  return { ...newJob(draft, THEN).job, phase: PHASES[name], state: STATE_OF[name], ...more };
}

const unmoved = Object.fromEntries(NAMES.map((name) => [name, name]));
const from = (names: Name[], to: Name) => Object.fromEntries(names.map((name) => [name, to]));

/** An input, where it takes each phase, and what it logs on a move. Every other phase must refuse it. */
type Row = [JobInput, Partial<Record<Name, Name>>, string[]];

const TABLE: Record<JobInput["type"], Row[]> = {
  claimed: [[{ type: "claimed", owner: "me" }, from(["queued", "deferred"], "running"), ["started"]]],
  waiting: [[{ type: "waiting", reason: "a build" }, { running: "running", succeeded: "succeeded" }, []]],
  attempt_ended: [[{ type: "attempt_ended", ending: SUCCESS }, { running: "running" }, []]],
  released: [
    [{ type: "released", ending: undefined }, unmoved, []],
    [{ type: "released", ending: SUCCESS }, { ...unmoved, running: "succeeded" }, ["job.finished"]],
    [{ type: "released", ending: OUTAGE }, { ...unmoved, running: "deferred" }, ["job.deferred"]],
    ...(["failed", "blocked"] as const).map(
      (state): Row => [
        { type: "released", ending: { state, fault } },
        { ...unmoved, running: state },
        ["broke", `job.${state}`],
      ],
    ),
  ],
  owner_changed: [[{ type: "owner_changed", owner: "me" }, unmoved, []]],
  adopted: [[{ type: "adopted", owner: "me" }, { running: "running" }, ["adopted"]]],
  adoption_delayed: [
    [{ type: "adoption_delayed", reason: "no engine" }, { running: "running" }, ["waiting"]],
  ],
  requeued: [[{ type: "requeued", reason: "a restart" }, { running: "queued" }, ["requeued"]]],
  wait_skipped: [[{ type: "wait_skipped" }, { deferred: "queued" }, ["retried"]]],
  probe_passed: [[{ type: "probe_passed", detail: "" }, { deferred: "queued" }, ["auth_probe_passed"]]],
  probe_failed: [
    [{ type: "probe_failed", detail: "", waitMs: 1 }, { deferred: "deferred" }, ["auth_probe_failed"]],
  ],
  cancelled: [
    [
      { type: "cancelled", fault },
      from(
        ["queued", "deferred", "running", "blocked", "delegating", "delegation_failed", "paused"],
        "cancelled",
      ),
      ["broke"],
    ],
  ],
  retried: [
    [
      { type: "retried" },
      from(["failed", "blocked", "cancelled", "delegation_failed"], "queued"),
      ["retried"],
    ],
  ],
  delivery_failed: [[{ type: "delivery_failed", fault }, { succeeded: "blocked" }, ["job.blocked"]]],
  delegated: [
    [{ type: "delegated", legs: [{ name: "a", job: "j2" }] }, { succeeded: "delegating" }, ["delegated"]],
  ],
  delegation_failed: [
    [{ type: "delegation_failed", fault }, { delegating: "delegation_failed" }, ["job.blocked"]],
  ],
  paused: [
    [
      { type: "paused", kind: "questions", legs: [], fault },
      from(["succeeded", "delegating", "delegation_failed", "paused"], "paused"),
      ["job.needs_attention"],
    ],
  ],
  resumed: [
    [
      { type: "resumed", reason: "told to" },
      from(["paused", "delegation_failed"], "delegating"),
      ["resumed"],
    ],
  ],
  continued: [
    [
      { type: "continued", by: "j3" },
      from(["succeeded", "delegating"], "continued"),
      ["continuation_queued"],
    ],
  ],
};

const CASES = Object.values(TABLE)
  .flat()
  .flatMap(([input, moves, kinds]) => NAMES.map((name) => ({ name, input, to: moves[name], kinds })));

test.for(CASES)("$name, on $input.type, becomes $to", ({ name, input, to, kinds }) => {
  const before = jobIn(name);
  const copy = structuredClone(before);
  const step = transition(before, input, NOW);
  expect([step?.job.phase.name, before]).toEqual([to, copy]);
  if (!step || !to) return;
  expect(step.job.state).toBe(STATE_OF[to]);
  expect(step.log.map(([kind]) => kind)).toEqual(
    input.type === "released" && name !== "running" ? [] : kinds,
  );
  expect(jobFrom(JSON.parse(JSON.stringify(recordOf(step.job))))).toEqual(step.job);
});

const after = (job: Job, ...inputs: JobInput[]) =>
  inputs.reduce((each, input) => transition(each, input, NOW)!.job, job);
const CLAIM: JobInput = { type: "claimed", owner: "me" };

test("a deferral is counted on the steady clock, and the fourth fails the job", () => {
  const attempt: JobInput[] = [CLAIM, { type: "released", ending: OUTAGE }];
  const third = after(jobIn("queued"), ...attempt, ...attempt, ...attempt);
  expect(third).toMatchObject({
    attempts: 3,
    deferrals: 3,
    owner: undefined,
    phase: { next_retry_at: 35_000 },
  });
  expect(after(third, ...attempt)).toMatchObject({
    blocker_class: "network_outage",
    phase: { name: "failed", finished_at: 1000, fault: { code: "blocker_retries_exhausted" } },
  });
});

test("a retry starts afresh in the same session, and is told of a fault but not of a cancellation", () => {
  const used = { session: "s01", cost: 1, deferrals: 2, wind_up: "killed", guidance: "gently" };
  const job = after(jobIn("failed", used), { type: "retried" });
  expect(job).toMatchObject({ session: "s01", cost: undefined, deferrals: 0, wind_up: undefined });
  expect([job.setback, job.guidance, detailsOf(job)]).toEqual([fault, "gently", {}]);
  expect(after(jobIn("cancelled"), { type: "retried" }).setback).toBeUndefined();
});

test("an ending that a restart cut off is still there for the next claim", () => {
  const requeue: JobInput = { type: "requeued", reason: "a restart" };
  const job = after(jobIn("running"), { type: "attempt_ended", ending: SUCCESS }, requeue, CLAIM);
  expect(job.phase).toEqual({ name: "running", ending: SUCCESS });
});

test("pausing again, or looking at an orphan, restarts no wait", () => {
  const paused = after(jobIn("paused"), { type: "paused", kind: "failure", legs: ["j2"], fault });
  expect(detailsOf(paused).pause).toEqual({ kind: "failure", legs: ["j2"], since: 150 });
  expect(after(jobIn("running"), { type: "adoption_delayed", reason: "" }).steady.updated).toBe(150);
});
