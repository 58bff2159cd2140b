import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { PROCESS_CONTEXT, withContext } from "../../src/core/context.ts";
import { shipped } from "../../src/core/paths.ts";
import { identityOf } from "../../src/core/processes.ts";
import { stopDaemon } from "../../src/daemon/control.ts";
import { endAttempt } from "../../src/jobs/attempt/end.ts";
import { cancelJob } from "../../src/jobs/control.ts";
import { Deferral, JobFault } from "../../src/jobs/faults.ts";
import { NOBODY } from "../../src/jobs/owner.ts";
import { probeCredentials } from "../../src/jobs/scheduler/auth-probe.ts";
import { Dispatcher } from "../../src/jobs/scheduler/dispatcher.ts";
import { expire } from "../../src/jobs/scheduler/expiry.ts";
import { adoptOrphans } from "../../src/jobs/scheduler/recovery.ts";
import { steadyNow } from "../../src/jobs/store/clock.ts";
import { saveDaemon } from "../../src/jobs/store/daemon.ts";
import { openStore } from "../../src/jobs/store/database.ts";
import { eventsOf } from "../../src/jobs/store/events.ts";
import { applyToJob, updateJob } from "../../src/jobs/store/jobs.ts";
import { findTask } from "../../src/jobs/store/tasks.ts";
import { HOUR, testClock } from "../support/clock.ts";
import { newDesk } from "./desk.ts";

const MINUTE = 60_000;
const all = () => true;

/** j1 is running. */
async function running(files?: Record<string, string>) {
  const desk = await newDesk(files);
  const clock = testClock();
  desk.queue();
  desk.claim();
  return { ...desk, ...clock };
}

test("the steady clock ignores a date set back and put right, on every connection", async () => {
  const { store, setBack } = await running();
  const other = await openStore();
  onTestFinished(() => other.close());
  const before = steadyNow(store);
  for (const ms of [HOUR, HOUR, -2 * HOUR]) {
    setBack(ms);
    for (const each of [other, store]) expect(Math.abs(steadyNow(each) - before)).toBeLessThan(MINUTE);
  }
});

test("a restart of the machine is not taken for a change of the date", async () => {
  const { store } = await running();
  store.run("UPDATE clock SET boot = 'earlier', origin = origin + ?", HOUR);
  expect(Math.abs(steadyNow(store) - Date.now())).toBeLessThan(MINUTE);
});

test("a deferral lasts as long as it said, and is shown by the new date", async () => {
  const { fail, claim, job, setBack, pass } = await running();
  fail("j1", new Deferral("runtime_quota", "slow down"));
  setBack(HOUR);
  pass(14 * MINUTE);
  expect(claim()).toEqual([]);
  expect(job("j1").next_retry_at! - Date.now()).toBeLessThanOrEqual(MINUTE + 1000);
  pass(MINUTE + 1000);
  expect(claim()).toEqual(["j1"]);
});

test("a refused credential is probed on time", async () => {
  const { store, fail, claim, setBack, pass } = await running();
  fail("j1", new Deferral("runtime_auth", "refused"));
  setBack(HOUR);
  pass(6 * MINUTE);
  await probeCredentials(store, all, async () => ({ status: "works", detail: "" }));
  expect(claim()).toEqual(["j1"]);
});

test("an orphan is requeued on time, and a sandbox that would not stop is tried again on time", async () => {
  const { store, job, queue, claim, setBack, pass } = await running();
  updateJob(store, "j1", { turn: { name: "j1-1", prompt: "", repairs: 0 } });
  applyToJob(store, "j1", { type: "owner_changed", owner: NOBODY });
  queue();
  claim();
  cancelJob(store, "j2");
  endAttempt(store, "j2", undefined, NOBODY);
  const adopt = async () =>
    (await adoptOrphans(store, all, async () => ({ exists: async () => false }))).map(({ id }) => id);
  setBack(HOUR);
  expect([await adopt(), job("j1").state]).toEqual([[], "running"]);
  pass(31 * MINUTE);
  expect([await adopt(), job("j1").state]).toEqual([["j2"], "queued"]);
});

test.for([
  ["a tree's two hours", 2, { delegations: [{ id: "a", agent: "ada", action: "ask", prompt: "Look" }] }],
  ["escalation_ttl", 24, { human_questions: [{ id: "q", prompt: "Which?" }] }],
] as const)("%s runs out on time", async ([, hours, result]) => {
  const { store, succeed, job, setBack, pass } = await running();
  succeed("j1", result);
  setBack(HOUR);
  pass(hours * HOUR - MINUTE);
  expire(store);
  expect(job("j1").wind_up).toBeUndefined();
  pass(2 * MINUTE);
  expire(store);
  expect(job("j1").wind_up).toBeDefined();
});

test("blocked_ttl runs out on time", async () => {
  const { store, fail, job, setBack, pass } = await running({
    "~/settings.toml": '[orchestrate]\nblocked_ttl = "10m"',
  });
  fail("j1", new JobFault("blocked", "agent_blocked", "it needs a key"));
  setBack(HOUR);
  pass(11 * MINUTE);
  expire(store);
  expect(job("j1").state).toBe("cancelled");
});

test("a context's clock dates a job, its task and its events, and says when it expires", async () => {
  const { store, queue, claim, fail, job } = await newDesk({
    "~/settings.toml": '[orchestrate]\nblocked_ttl = "2h"',
  });
  const began = Date.UTC(2040, 0, 1);
  let date = began;
  withContext({ ...PROCESS_CONTEXT, clock: () => date }, () => {
    queue({ action: "implement" });
    claim();
    fail("j1", new JobFault("blocked", "agent_blocked", "it needs a key"));
    const { repo, task_id, created_at, started_at, finished_at } = job("j1");
    const others = [findTask(store, repo, task_id)!.updated_at, ...eventsOf(store, "j1").map(({ at }) => at)];
    expect(new Set([created_at, started_at, finished_at, ...others])).toEqual(new Set([began]));
    const statesByHour = [1, 3].map((hours) => {
      date = began + hours * HOUR;
      expire(store);
      return job("j1").state;
    });
    expect(statesByHour).toEqual(["blocked", "cancelled"]);
  });
});

test("the dispatcher goes on saying why a job waits", async () => {
  const { store, queue, kinds, setBack, pass } = await running();
  const dispatcher = new Dispatcher(store, { workers: 0 }, (error) => expect.unreachable(`${error}`));
  dispatcher.claim();
  setBack(HOUR);
  pass(2000);
  queue();
  dispatcher.claim();
  expect(kinds("j2")).toContain("dispatch_held_back");
});

test("a daemon that will not stop is killed on time", async () => {
  const { store, setBack, pass } = await running();
  const script = 'process.on("SIGTERM", () => {}); console.log("up"); setInterval(() => {}, 1000)';
  const stubborn = spawn(process.execPath, ["-e", script]);
  onTestFinished(() => void stubborn.kill("SIGKILL"));
  await once(stubborn.stdout, "data");
  const pid = stubborn.pid!;
  const owner = identityOf(pid);
  saveDaemon(store, { owner, pid, started_at: 0, scope: { workers: 1 }, args: [] });
  const ended = Promise.all([once(stubborn, "exit"), stopDaemon(store)]);
  setBack(HOUR);
  pass(16_000);
  expect((await ended)[0]).toEqual([null, "SIGKILL"]);
});

test("no deadline is made from the date", () => {
  const sources = ["jobs", "pulls", "daemon"].flatMap((folder) =>
    readdirSync(shipped("src", folder), { recursive: true, encoding: "utf8" })
      .filter((name) => name.endsWith(".ts"))
      .map((name) => join("src", folder, name)),
  );
  const deadline = /Date\.now\(\) [+<>]| [<>]=? Date\.now\(\)/;
  expect(sources.length).toBeGreaterThan(100);
  expect(sources.filter((file) => deadline.test(readFileSync(shipped(file), "utf8")))).toEqual([]);
});
