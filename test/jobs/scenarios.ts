import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { KILL_POINTS } from "../../src/core/kill-point.ts";
import { KEY, newCrew, type Prepare, result } from "./crew.ts";

const SLOW = { timeout: 900_000 };
const CARRIED = "c4rr13d-9f27b1e6d05a4c38";
const FRESH = ["--fresh"];

/** Kills a daemon at every named point of each of `count` jobs, and checks that each ran and landed once. */
export async function surviveKills(count: number, prepare?: Prepare): Promise<void> {
  const steps = [
    { shell: "echo ran >>runs; git add runs; git commit -qm Run" },
    { wait: 1500, ...result("implemented", "ran") },
  ];
  const crew = await newCrew(steps, { ada: FRESH }, prepare);
  const { world, queue, daemon, crashAt, kill, show, until, kinds, asked } = crew;
  for (let index = 0; index < count; index++) {
    const id = await queue("implement", "ada", `chore-${index}-of-many`);
    for (const point of KILL_POINTS.job) {
      await crashAt(point);
      expect([point, (await show(id)).state]).toEqual([point, "running"]);
    }
    const last = await daemon();
    const job = await until(id, { finished_at: expect.any(Number) });
    await kill(last);

    expect(job).toMatchObject({ state: "succeeded", attempts: 1, turns: 1, commits: [{ subject: "Run" }] });
    expect(world.git(["show", `${job.branch}:runs`])).toBe("ran");
    expect(asked(`chore-${index}-of-many`)).toHaveLength(2);
    const events = await kinds(id);
    expect(events.filter((kind) => kind === "job.finished")).toHaveLength(1);
    expect(events.filter((kind) => kind === "adopted")).toHaveLength(KILL_POINTS.job.length);
  }
  const { sessions } = await world.json(["s"]);
  expect(sessions.map(({ state }) => state)).toEqual(new Array(count).fill("stopped"));
}

/** What every runner must do, with real Claude Code against the stand-in model. */
export function jobScenarios(prepare?: Prepare) {
  test(
    "an implement job lands commits on its branch, and the task's next job carries on there",
    SLOW,
    async () => {
      const { world, asked } = await newCrew(
        [
          {
            when: "ADD-GREETING",
            steps: [
              { shell: "cat .env; echo hi >hi.txt; git add -A; git commit -qm 'Add a greeting'" },
              {
                ...result("implemented", `used ${CARRIED} and ${KEY}`),
                usage: { input: 1000, output: 100_000 },
              },
            ],
          },
          {
            when: "ADD-FAREWELL",
            steps: [{ shell: "echo bye >bye.txt" }, { say: "Finished, with no result." }],
          },
          { when: "could not accept", steps: [result("implemented", "said farewell")] },
        ],
        { ada: [] },
        prepare,
      );
      world.write(".git/info/exclude", ".env\n");
      world.write(".env", `API_TOKEN=${CARRIED}\n`);
      await world.ok(["config", "set", "carry_in", ".env"]);

      const first = await world.json(["agent", "implement", "ada", "--task", "greet", "ADD-GREETING"]);
      expect(first).toMatchObject({ state: "succeeded", result: { summary: "used [secret] and [secret]" } });
      expect(world.git(["log", "--format=%an: %s", `main..${first.branch}`])).toBe(
        "Ada User: Add a greeting",
      );

      const second = await world.json(["agent", "run", "ada", "--task", "greet", "ADD-FAREWELL"]);
      expect(second).toMatchObject({ state: "succeeded", branch: first.branch, turns: 2 });
      expect(world.git(["ls-tree", "--name-only", first.branch])).toBe("README.md\nbye.txt\nhi.txt");
      expect(asked("ADD-FAREWELL")[0]!.text).toContain("ADD-GREETING");
      expect(world.git(["status", "--porcelain"])).toBe("");
      expect(second.cost).toBeLessThan(first.cost);

      const shown = await Promise.all(
        [["job", "watch", "j1"], ["job", "events", "j1"], ["events"]].map((words) => world.ok(words)),
      );
      expect(shown[0]).toContain("API_TOKEN=[secret]");
      const stored = readFileSync(join(world.home, "jobs/output/j1.log"), "utf8");
      for (const text of [...shown, stored]) expect(text).not.toMatch(new RegExp(`${CARRIED}|${KEY}`));
      expect(await world.json(["--dry-run", "shell"])).toMatchObject({ action: "create", session: "s02" });
    },
  );

  test("a 429, a 401 and a dropped connection each defer the job with their class", SLOW, async () => {
    const faults = {
      runtime_quota: { fail: 429 },
      runtime_auth: { fail: 401 },
      network_outage: { drop: true },
    };
    const script = Object.entries(faults).map(([when, fault]) => ({
      when,
      steps: [fault, result("approved", "at last")],
    }));
    const { world, queue, daemon, until, kinds } = await newCrew(script, { ada: FRESH }, prepare);
    await daemon("--workers", "3");
    const waits = {
      runtime_quota: /^throttled:/,
      runtime_auth: /^auth failing:/,
      network_outage: /^retrying:/,
    };
    await Promise.all(
      Object.entries(waits).map(async ([blocker_class, why]) => {
        const id = await queue("ask", "ada", blocker_class);
        await until(id, {
          deferrals: 1,
          blocker_class,
          state: "queued",
          why_stuck: expect.stringMatching(why),
        });
        await world.omh(["job", "retry", id]);
        await until(id, { state: "succeeded", attempts: 2 });
        expect((await kinds(id)).filter((kind) => kind.startsWith("job."))).toEqual([
          "job.deferred",
          "job.finished",
        ]);
      }),
    );
  });

  test(
    "an invalid result, a flood, a hang or a cancellation ends that job alone, and keeps its work",
    SLOW,
    async () => {
      const work = "echo kept >work.txt";
      const { world, queue, daemon, until, asked, kinds } = await newCrew(
        [
          { when: "RAMBLE", steps: [{ shell: work }, result("perhaps", "")] },
          {
            when: "FLOOD",
            steps: [{ shell: `${work}; head -c 40M /dev/zero >/proc/$(pgrep -xo claude)/fd/1` }],
          },
          { when: "HANG", steps: [{ wait: 3_600_000, say: "too late" }] },
          { when: "DAWDLE", steps: [{ shell: work }, { wait: 3_600_000, say: "too late" }] },
        ],
        { ada: FRESH },
        prepare,
      );
      await daemon("--workers", "4");
      const invalid = await queue("implement", "ada", "RAMBLE");
      const flood = await queue("implement", "ada", "FLOOD");
      const hang = await queue("implement", "ada", "HANG", "--time-limit", "3s");
      const cancelled = await queue("implement", "ada", "DAWDLE");

      await until(hang, { state: "failed", fault: { code: "time_limit_exceeded" } });
      const ended = [
        await until(flood, { state: "failed", fault: { code: "output_flood" } }),
        await until(invalid, { state: "failed", fault: { code: "result_invalid" }, turns: 3 }),
      ];
      expect(asked("could not accept")[0]!.text).toMatch(
        /decision must be one of.*summary must not be empty/,
      );
      await expect.poll(() => asked("DAWDLE").length).toBe(2);
      await world.ok(["job", "cancel", cancelled]);
      ended.push(await until(cancelled, { state: "cancelled" }));
      expect(await kinds(cancelled)).not.toContain("job.failed");

      const { sessions } = await world.json(["s"]);
      expect(sessions.map(({ state }) => state)).toEqual(["stopped", "stopped", "stopped", "stopped"]);
      for (const { session } of ended) expect(await world.ok([session, "diff"])).toContain("work.txt");
    },
  );

  test(
    "a coordinator delegates to three agents, one fails, and the tree goes on when a person says so",
    SLOW,
    async () => {
      const delegations = [
        { id: "one", agent: "bob", action: "implement", prompt: "LEG-ONE" },
        { id: "two", agent: "cy", action: "ask", prompt: "LEG-TWO", failure_policy: "escalate_human" },
        { id: "three", agent: "di", action: "ask", prompt: "LEG-THREE", deps: ["one", "two"] },
      ];
      const { world, show, asked } = await newCrew(
        [
          { when: "COORDINATE", steps: [result("approved", "split in three", { delegations })] },
          {
            when: "LEG-ONE",
            steps: [{ shell: "echo from-leg-one >one.txt" }, result("implemented", "one done")],
          },
          { when: "LEG-TWO", steps: [result("failed", "v1 is gone")] },
          { when: "use v2", steps: [result("approved", "two done")] },
          { when: "LEG-THREE", steps: [{ shell: "cat one.txt" }, result("approved", "three done")] },
          {
            when: "results of your delegations",
            steps: [
              { shell: "git apply /tmp/omh-j2.diff; sed s/^/took-/ one.txt" },
              result("approved", "all done"),
            ],
          },
        ],
        { ada: [], bob: FRESH, cy: FRESH, di: FRESH },
        prepare,
      );
      const paused = await world.omh(["agent", "ask", "ada", "COORDINATE"]);
      expect(paused.code).toBe(1);
      expect(paused.stdout).toMatch(
        /awaiting human: two \(j3\) failed.*omh job resume j1 retry\|continue\|abort/s,
      );
      expect(await show("j4")).toMatchObject({ state: "queued", parent_job_id: "j1", root_job_id: "j1" });

      const last = await world.json(["job", "resume", "j1", "retry", "use", "v2", "--wait"]);
      expect(last).toMatchObject({
        id: "j5",
        continues: "j1",
        state: "succeeded",
        result: { summary: "all done" },
      });
      expect(asked("LEG-THREE").some(({ text }) => text.includes("from-leg-one"))).toBe(true);
      expect(asked("results of your delegations")[0]!.text).toMatch(/one done.*two done.*three done/);
      expect(asked("took-from-leg-one")[0]!.text).toContain("To take it: git apply /tmp/omh-j2.diff");
    },
  );

  test("a daemon killed at each named point loses no job and runs none twice", SLOW, async () => {
    await surviveKills(1, prepare);
  });
}
