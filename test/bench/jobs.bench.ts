import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { findRepo } from "../../src/git/repo.ts";
import { startModel } from "../../src/guest/model/server.ts";
import { enqueue } from "../../src/jobs/enqueue.ts";
import { openStore } from "../../src/jobs/store/database.ts";
import { eventsOf } from "../../src/jobs/store/events.ts";
import { requireJob } from "../../src/jobs/store/jobs.ts";
import { addManyJobs } from "./full-home.ts";
import { interleaved, median, ms, timed, withWorld } from "./measure.ts";
import { SMALL } from "./repositories.ts";

const IDLE_SECONDS = 20;

/** Seconds on a processor, and megabytes resident. Linux's `ps` gives whole seconds, so there /proc is read. */
function usageOf(pid: number): { cpu: number; megabytes: number } {
  const ps = (field: string) => execFileSync("ps", ["-o", `${field}=`, "-p", `${pid}`], { encoding: "utf8" });
  const ticks = () => readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1]!.split(" ").slice(11, 13);
  const cpu =
    process.platform === "linux"
      ? ticks().reduce((sum, each) => sum + Number(each) / 100, 0)
      : ps("time")
          .split(":")
          .reduce((sum, each) => sum * 60 + Number(each), 0);
  return { cpu, megabytes: Number(ps("rss")) / 1024 };
}

export default function (): Promise<string[][]> {
  return withWorld(SMALL, async (world) => {
    const model = await startModel([{ say: '{"omh_result":{"decision":"approved","summary":"Yes."}}' }]);
    Object.assign(world.env, { ANTHROPIC_API_KEY: "made-up", ANTHROPIC_BASE_URL: model.url });
    await world.ok(["agent", "start", "ada", "--runtime", "claude", "--fresh"]);
    await world.ok(["agent", "ask", "ada", "Warm?"]);
    const home = process.env.OMH_HOME;
    process.env.OMH_HOME = world.home;
    const store = await openStore();
    const { pid } = await world.json(["daemon", "start"]);

    async function startTimes(): Promise<{ claim: number; start: number }> {
      const times: number[][] = [];
      for (let round = 0; round < 5; round++) {
        const { id, repo, created_at } = enqueue(store, {
          action: "ask",
          agent: "ada",
          repo: findRepo(world.repo),
          prompt: "Well?",
        });
        const isStarted = () =>
          existsSync(
            join(
              world.home,
              "run",
              repo.key,
              `${requireJob(store, id).session}`,
              "activity/jobs",
              `${id}-1`,
              "started",
            ),
          );
        const isOver = () => eventsOf(store, id).some(({ kind }) => kind.startsWith("job."));
        while (!isStarted() && !isOver()) await sleep(10);
        times.push([
          eventsOf(store, id).find(({ kind }) => kind === "started")!.at - created_at,
          Date.now() - created_at,
        ]);
        while (!isOver()) await sleep(100);
        if (requireJob(store, id).state !== "succeeded") throw new Error(await world.ok(["job", "show", id]));
      }
      return {
        claim: median(times.map(([claim]) => claim!)),
        start: median(times.map(([, start]) => start!)),
      };
    }

    try {
      const few = await startTimes();
      addManyJobs(world);
      const many = await startTimes();
      const [list] = await interleaved(7, () => timed(() => world.ok(["job", "list"])));
      const before = usageOf(pid);
      await sleep(IDLE_SECONDS * 1000);
      const after = usageOf(pid);
      return [
        ["Job: queued to claimed", ms(few.claim), "100 ms"],
        ["Job: queued to harness started", ms(few.start), "1000 ms"],
        ["Job: queued to claimed, 100,000 stored", ms(many.claim), "no slower"],
        ["`omh job list`, 100,000 stored", ms(list!), "200 ms"],
        [
          "Idle daemon: share of a core",
          `${(((after.cpu - before.cpu) / IDLE_SECONDS) * 100).toFixed(2)}%`,
          "1%",
        ],
        ["Idle daemon: memory", `${after.megabytes.toFixed(0)} MB`, "150 MB"],
      ];
    } finally {
      await world.ok(["daemon", "stop"]);
      store.close();
      if (home === undefined) delete process.env.OMH_HOME;
      else process.env.OMH_HOME = home;
      await model.close();
    }
  });
}
