import { readFileSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { findRepo } from "../../../src/git/repo.ts";
import { enqueue } from "../../../src/jobs/enqueue.ts";
import { openStore } from "../../../src/jobs/store/database.ts";
import { eventsAfter } from "../../../src/jobs/store/events.ts";
import { countJobs, listJobs } from "../../../src/jobs/store/jobs.ts";
import type { Prepare } from "../../jobs/crew.ts";
import { choreCrew } from "./chore.ts";
import { enforcePolicies } from "./policy.ts";
import { Tenant, withoutGraph } from "./tenant.ts";

const COUNT = Number(process.env.OMH_TEST_JOBS ?? 200);
const [QUOTA, WORKERS] = [6, 8];

/** The first job builds and pushes the images. */
async function warmCrew(prepare: Prepare) {
  const crew = await choreCrew(prepare);
  await crew.world.ok(["agent", "implement", "ada", "chore-0"]);
  return crew;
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
  vi.stubEnv("OMH_HOME", world.home);
  const store = await openStore();
  onTestFinished(() => store.close());
  const chores = Array.from({ length: COUNT }, (_, index) => `chore-${index + 1}`);
  const repo = findRepo(world.repo);
  for (const prompt of chores) enqueue(store, { action: "implement", agent: "ada", repo, prompt });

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
  const ended = jobs.toSorted((a, b) => a.finished_at! - b.finished_at!);
  const lags = ended.map(({ prompt }, place) => place - Number(prompt.split("-")[1]));
  expect(Math.max(...lags)).toBeLessThan(2 * WORKERS);
  expect(await tenant.kubectl("get", "events", "--field-selector=reason=FailedCreate")).toContain(
    "exceeded quota",
  );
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
