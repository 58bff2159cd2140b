import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { findRepo } from "../../../src/git/repo.ts";
import { cancelJob } from "../../../src/jobs/control.ts";
import { enqueue } from "../../../src/jobs/enqueue.ts";
import { detailsOf } from "../../../src/jobs/model/job.ts";
import { openStore } from "../../../src/jobs/store/database.ts";
import { eventsAfter } from "../../../src/jobs/store/events.ts";
import { countJobs, listJobs } from "../../../src/jobs/store/jobs.ts";
import type { Prepare } from "../../jobs/crew.ts";
import type { World } from "../../support/world.ts";
import { choreCrew } from "./chore.ts";
import { enforcePolicies } from "./policy.ts";
import { Tenant, withoutGraph } from "./tenant.ts";

const COUNT = Number(process.env.OMH_TEST_JOBS ?? 200);
const [QUOTA, WORKERS] = [6, 8];
const [HELD, QUIET_SECONDS] = [40, 10];

/** The first job builds and pushes the images. */
async function warmCrew(prepare: Prepare) {
  const crew = await choreCrew(prepare);
  await crew.world.ok(["agent", "implement", "ada", "chore-0"]);
  return crew;
}

async function storeOf(world: World) {
  vi.stubEnv("OMH_HOME", world.home);
  const store = await openStore();
  onTestFinished(() => store.close());
  const repo = findRepo(world.repo);
  return {
    store,
    add: (prompt: string) => enqueue(store, { action: "implement", agent: "ada", repo, prompt }),
  };
}

/** Seconds of CPU, its children's included, and megabytes at the peak. */
function usageOf(pid: number) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ").map(Number);
  const peak = /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))![1];
  return {
    own: (fields[11] + fields[12]) / 100,
    children: (fields[13] + fields[14]) / 100,
    megabytes: Number(peak) >> 10,
  };
}

test(`${COUNT} queued jobs drain under a quota, each once, and leave nothing behind`, {
  timeout: 3_600_000,
}, async () => {
  onTestFinished(await enforcePolicies());
  const tenant = new Tenant();
  const { world, model, daemon } = await warmCrew(tenant.prepare);
  await tenant.kubectl("create", "quota", "room", `--hard=pods=${QUOTA}`);
  const { store, add } = await storeOf(world);
  for (let number = 1; number <= COUNT; number++) add(`chore-${number}`);

  const began = Date.now();
  const { pid } = await daemon("--workers", `${WORKERS}`);
  const unfinished = () => countJobs(store, "queued") + countJobs(store, "running");
  const peaks: number[] = [];
  for (const left of [0.75, 0.5, 0.25, 0]) {
    await expect.poll(unfinished, { timeout: 3_400_000, interval: 1000 }).toBeLessThanOrEqual(COUNT * left);
    peaks.push(usageOf(pid!).megabytes);
  }
  const [seconds, { own, children }] = [(Date.now() - began) / 1000, usageOf(pid!)];
  console.log(
    `${COUNT} jobs in ${seconds} s. CPU for each: ${own / COUNT} s in the daemon, ${children / COUNT} s in git and tar. Peak after each quarter: ${peaks} MB`,
  );

  const jobs = listJobs(store, { limit: COUNT + 1 });
  expect(jobs).toHaveLength(COUNT + 1);
  for (const job of jobs) {
    expect(job).toMatchObject({ state: "succeeded", attempts: 1, commits: [{ subject: job.prompt }] });
    expect(world.git(["show", `${job.branch}:runs`])).toBe(job.prompt);
    expect(model.requests.filter(({ text }) => text.includes(`${job.prompt}.`))).toHaveLength(1);
  }
  const pushes = eventsAfter(store, 0, -1).filter(({ message }) => message.startsWith("pushed "));
  expect(pushes.map(({ job }) => job)).toEqual(["j1", "j1"]);
  // None is starved of room: each ends close to its place in the queue.
  const ended = jobs.toSorted((a, b) => detailsOf(a).finished_at! - detailsOf(b).finished_at!);
  const lags = ended.map(({ prompt }, place) => place - Number(prompt.split("-")[1]));
  expect(Math.max(...lags)).toBeLessThan(2 * WORKERS);
  expect(await tenant.kubectl("get", "events", "--field-selector=reason=FailedCreate")).toContain(
    "exceeded quota",
  );
  await tenant.expectEmpty();
});

test(`one daemon holds ${HELD} running jobs at once`, { timeout: 900_000 }, async () => {
  onTestFinished(await enforcePolicies());
  const tenant = new Tenant();
  const { world, model, daemon } = await warmCrew(tenant.prepare);
  const { store, add } = await storeOf(world);
  const { pid } = await daemon("--workers", `${HELD}`);
  const ids: string[] = [];
  for (const count of [HELD / 4, HELD]) {
    while (ids.length < count) ids.push(add(`HOLD chore-${ids.length + 1}`).id);
    await expect.poll(() => model.requests.length, { timeout: 600_000, interval: 500 }).toBe(count + 1);
    const before = usageOf(pid!).own;
    await sleep(QUIET_SECONDS * 1000);
    const { own, megabytes } = usageOf(pid!);
    console.log(
      `${count} silent jobs: ${(100 * (own - before)) / QUIET_SECONDS}% of a core. Peak: ${megabytes} MB`,
    );
  }
  expect(await tenant.pods()).toHaveLength(HELD);
  for (const id of ids) cancelJob(store, id);
  await tenant.expectEmpty();
});

test("the time that one job takes on each runner", { timeout: 900_000 }, async () => {
  onTestFinished(await enforcePolicies());
  const crews = { docker: await warmCrew(withoutGraph), kubernetes: await warmCrew(new Tenant().prepare) };
  const seconds: Record<string, number[]> = { docker: [], kubernetes: [] };
  for (const round of [1, 2, 3, 4, 5]) {
    for (const [runner, { world }] of Object.entries(crews)) {
      const began = Date.now();
      expect(await world.json(["agent", "implement", "ada", `chore-${round}`])).toMatchObject({
        state: "succeeded",
      });
      seconds[runner].push((Date.now() - began) / 1000);
    }
  }
  console.log("Seconds for one job, from command to exit:", seconds);
});
