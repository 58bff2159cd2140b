import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import type { ErrorCode } from "../../src/core/error-codes.ts";
import { restartAgent } from "../../src/jobs/agents.ts";
import { cancelJob, dismissTask, retryJob } from "../../src/jobs/control.ts";
import { Deferral, JobFault } from "../../src/jobs/faults.ts";
import { thisProcess } from "../../src/jobs/owner.ts";
import { probeCredentials } from "../../src/jobs/scheduler/auth-probe.ts";
import { claimJobs } from "../../src/jobs/scheduler/claim.ts";
import { expire } from "../../src/jobs/scheduler/expiry.ts";
import { adoptOrphans, staleAfterMs } from "../../src/jobs/scheduler/recovery.ts";
import { openStore } from "../../src/jobs/store/database.ts";
import { consumeEvents, eventsOf, lastEventId } from "../../src/jobs/store/events.ts";
import { listJobs } from "../../src/jobs/store/jobs.ts";
import { listLocks } from "../../src/jobs/store/locks.ts";
import { findTask, listTasks } from "../../src/jobs/store/tasks.ts";
import { failure, refusal } from "../support/refusals.ts";
import { newDesk } from "./desk.ts";
import { patchJob, patchTask } from "./stored.ts";

const [MINUTE, DAY] = [60_000, 86_400_000];
const pull = { number: 7, head: "a".repeat(40), fork: false, branch: "fix" };
const all = () => true;

test("a request that is refused, or whose caller fails, leaves nothing behind", async () => {
  const { store, queue } = await newDesk({}, { ada: {}, rex: { policy: "read-only" }, far: { repos: [] } });
  const refused = (code: ErrorCode, request: object) => refusal(code, () => queue(request));
  expect(refused("not_allowed", { agent: "rex", action: "implement" })).toContain("rex cannot implement");
  expect(refused("not_allowed", { agent: "far" })).toContain("not allowed on");
  for (const lead of [undefined, "nobody", "far"])
    expect(refused("not_allowed", { agent: "rex", action: "review", lead, pull })).toContain("needs a lead");
  expect(refused("unsupported", { action: "implement", pull: { ...pull, fork: true } })).toContain(
    "can only be reviewed",
  );
  expect(refused("usage", { prompt: "x".repeat(80_001) })).toContain("at most 80000 bytes");
  expect(() =>
    store.transaction(() => {
      queue({ action: "implement" });
      throw new Error("the caller fails");
    }),
  ).toThrow("the caller fails");
  expect([listJobs(store), listTasks(store), lastEventId(store)]).toEqual([[], [], 0]);
  expect([queue({ key: "c1" }), queue({ key: "c1" }), queue({ key: "c2" })]).toEqual(["j1", "j1", "j2"]);
});

test("a store that a newer omh wrote is refused", async () => {
  const { store } = await newDesk();
  store.run("UPDATE versions SET version = 99 WHERE part = 'jobs'");
  await expect(openStore()).rejects.toThrow(failure("store_too_new", "has format 99"));
  expect(store.all("SELECT version FROM versions WHERE part = 'jobs'")).toEqual([{ version: 99 }]);
});

test("a cursor moves only with what its reader wrote", async () => {
  const { store, queue } = await newDesk();
  queue();
  const taken: unknown[] = [];
  expect(() => consumeEvents(store, "c", () => JSON.parse("{"))).toThrow(SyntaxError);
  for (const _ of [1, 2]) consumeEvents(store, "c", ({ job }) => taken.push(job));
  expect(taken).toEqual(["j1"]);
});

test("a job that is passed over is told why, once for each reason", async () => {
  const { store, queue, claim, job, succeed } = await newDesk({}, { ada: {}, bob: { fresh: true } });
  const ids = [
    queue(),
    queue(),
    queue({ agent: "bob", action: "implement", task: "t" }),
    queue({ agent: "bob", action: "implement", task: "t" }),
    queue({ agent: "bob" }),
  ];
  expect(claim(2)).toEqual(["j1", "j3"]);
  claimJobs(store, { workers: 2 }, 0);
  claimJobs(store, { workers: 2, repos: ["other"] }, 2);
  const reasons = (id: string) =>
    eventsOf(store, id).flatMap(({ kind, message }) => (kind === "dispatch_held_back" ? message : []));
  expect(ids.map((id) => reasons(id)[0])).toEqual([
    undefined,
    "session lock of ada, held by j1",
    undefined,
    "busy checkout of the task t, held by j3",
    "budget: all 2 workers are busy",
  ]);
  expect(reasons("j2").slice(1)).toEqual(["not selected by this daemon"]);
  expect(job("j5").why_stuck).toBe("no daemon is running");
  expect(refusal("busy", () => restartAgent(store, "ada"))).toContain("in flight");
  succeed("j1");
  expect(claim(1)).toEqual(["j2"]);
});

test("a review moves its task, and a branch stays locked until a day after its task has ended", async () => {
  const { store, repo, queue, claim, succeed, job } = await newDesk();
  const state = () => findTask(store, repo, "t1")?.state;
  queue({ action: "implement", pull });
  claim();
  succeed("j1");
  queue({ action: "review", pull });
  expect([state(), claim(), state()]).toEqual(["pr_open", ["j2"], "reviewing"]);
  succeed("j2", { decision: "changes_requested" });
  expect([state(), eventsOf(store, "j2").at(-1)?.message]).toEqual([
    "changes_requested",
    "changes_requested (for ada to fix): j2 done",
  ]);

  expect(job(queue({ action: "implement", pull, task: "rival" })).why_stuck).toBe(
    "branch lock on fix, held by the task t1",
  );
  store.run("UPDATE locks SET since = 0");
  const locksWhen = (changes: object) => {
    patchTask(store, "t1", changes);
    expire(store);
    return listLocks(store).length;
  };
  expect(locksWhen({ state: "awaiting_human", updated_at: 0 })).toBe(1);
  expect(locksWhen({ state: "merged", updated_at: Date.now() })).toBe(1);
  expect(locksWhen({ updated_at: Date.now() - DAY })).toBe(0);
});

test("dismissing a task frees its branch at once", async () => {
  const { store, repo, queue, claim, succeed } = await newDesk();
  queue({ action: "implement", pull });
  claim();
  succeed("j1");
  dismissTask(store, repo, "t1");
  queue({ action: "implement", pull });
  expect(claim()).toEqual(["j2"]);
});

test("three deferrals are allowed, and the fourth fault fails the job", async () => {
  const { store, queue, claim, fail, job, kinds } = await newDesk();
  queue();
  for (const deferrals of [1, 2, 3]) {
    claim();
    fail("j1", new Deferral("network_outage", "no route"));
    expect(job("j1")).toMatchObject({ state: "queued", deferrals, why_stuck: "retrying: no route" });
    expect(job("j1").next_retry_at! - job("j1").updated_at).toBeGreaterThan(29_000);
    expect(claim()).toEqual([]);
    patchJob(store, "j1", { next_retry_at: Date.now() });
  }
  claim();
  fail("j1", new Deferral("network_outage", "no route"));
  expect(kinds("j1").slice(-2)).toEqual(["blocker_retries_exhausted", "job.failed"]);
  expect(retryJob(store, "j1")).toMatchObject({ state: "queued", deferrals: 0 });
});

test("a refused credential waits for a probe to pass, and a failing probe costs no attempt", async () => {
  const { store, queue, claim, fail, job } = await newDesk();
  queue();
  claim();
  fail("j1", new Deferral("runtime_auth", "refused"));
  for (const status of ["fails", "unknown", "works"] as const) {
    expect(job("j1").next_retry_at! - Date.now()).toBeGreaterThan(4 * MINUTE);
    patchJob(store, "j1", { next_retry_at: Date.now() });
    expect(claim()).toEqual([]);
    await probeCredentials(store, all, async () => ({ status, detail: status }));
  }
  expect([claim(), job("j1").deferrals]).toEqual([["j1"], 1]);
});

test("a cancelled job stays cancelled, and cannot start again until its sandbox has stopped", async () => {
  const { store, queue, claim, succeed, job, kinds } = await newDesk();
  queue();
  claim();
  expect(refusal("wrong_state", () => retryJob(store, "j1"))).toContain("is running");
  cancelJob(store, "j1");
  retryJob(store, "j1");
  expect(claim()).toEqual([]);
  succeed("j1");
  expect([job("j1").state, kinds("j1").includes("job.finished")]).toEqual(["queued", false]);
  expect(claim()).toEqual(["j1"]);
});

test("a blocked job expires only if blocked_ttl is set", async () => {
  const { store, queue, claim, fail, job, write } = await newDesk();
  queue();
  claim();
  fail("j1", new JobFault("blocked", "agent_blocked", "needs a key"));
  patchJob(store, "j1", { updated_at: Date.now() - 8 * DAY });
  expire(store);
  expect(job("j1").state).toBe("blocked");
  write("~/settings.toml", '[orchestrate]\nblocked_ttl = "168h"');
  expire(store);
  expect(job("j1")).toMatchObject({ state: "cancelled", fault: { code: "blocked_ttl_expired" } });
});

test("an orphan is adopted, left alone or requeued by what can be known of it", async () => {
  const { store, queue, claim, job } = await newDesk({}, { ada: {} });
  queue();
  claim();
  const [pid, birth, boot] = thisProcess().split(" ");
  const dead = `${spawnSync("true").pid} ${birth} ${boot}`;
  const recover = async (owner: string, exists: () => Promise<boolean>, updated_at = Date.now()) => {
    patchJob(store, "j1", {
      state: "running",
      owner,
      updated_at,
      turn: { name: "j1-1", prompt: "", repairs: 0 },
    });
    const adopted = await adoptOrphans(store, all, async () => ({ exists }));
    return adopted.length > 0 ? "adopted" : job("j1").state;
  };
  const [there, gone] = [async () => true, async () => false];
  expect(await recover(thisProcess(), gone, 0)).toBe("running");
  expect(await recover(dead, there)).toBe("adopted");
  expect(await recover(`${pid} 1 ${boot}`, there)).toBe("adopted");
  expect(await recover(dead, () => Promise.reject(new Error("no answer")), 0)).toBe("running");
  expect(await recover(dead, gone, Date.now() - 29 * MINUTE)).toBe("running");
  expect(listLocks(store)).toHaveLength(1);
  expect(await recover(`${pid} ${birth} another-boot`, there)).toBe("queued");
  expect(listLocks(store)).toEqual([]);
  expect(await recover(dead, gone, Date.now() - 31 * MINUTE)).toBe("queued");
  expect(["", "59s", "soon", "-5m", "2m"].map((given) => staleAfterMs(given) / MINUTE)).toEqual([
    30, 30, 30, 30, 2,
  ]);
});

test("a task's review needs no lead, and its fix no prompt", async () => {
  const { queue, claim, succeed, job } = await newDesk({}, { ada: {}, rex: { policy: "read-only" } });
  const run = (request: object, result: object) => {
    const id = queue({ task: "quiet", ...request });
    claim();
    succeed(id, result);
    return job(id);
  };
  run({ action: "implement" }, { decision: "implemented" });
  expect(() => queue({ action: "implement", task: "quiet", prompt: "" })).toThrow(
    failure("usage", "the prompt is empty"),
  );
  expect(
    run({ action: "review", agent: "rex" }, { decision: "changes_requested", findings: ["Off by one"] }),
  ).toMatchObject({ lead: "ada", suggested_action: "omh agent implement ada --task quiet" });
  const promptOf = (prompt: string) => job(queue({ action: "implement", task: "quiet", prompt })).prompt;
  expect(promptOf("")).toContain("Off by one");
  expect(promptOf("x".repeat(80_000))).toHaveLength(80_000);
});
