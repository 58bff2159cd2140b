import { readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "libsql";
import { expect, onTestFinished, test } from "vitest";
import { STATE_OF } from "../../src/jobs/model/job.ts";
import { jobFrom, recordOf } from "../../src/jobs/store/record.ts";
import { homeSample, JOB_SAMPLE, openSample } from "../support/sample.ts";

function sample(format: number) {
  const world = openSample(homeSample(format));
  onTestFinished(() => world.destroy());
  return world;
}

test("what format 1 stored opens whole", async () => {
  const w = sample(1);
  expect(await w.ok(["repo"])).toMatch(/carry_in +committed +\[".env"\]\nallow_hosts +local/);
  expect(await w.ok(["config"])).toContain("30m");
  expect(await w.ok(["config", "mcp", "ls"])).toContain("docs-server");
  expect(await w.ok(["auth", "status"])).toContain("work");
  expect(await w.ok(["memory", "recall", "why do tests hang?"])).toContain("The tests need Redis.");
  expect(await w.ok(["job", "list"])).toMatch(/j2.*queued.*j1.*cancelled|j1.*cancelled.*j2.*queued/s);
  expect(await w.ok(["job", "show", "j2"])).toContain("Second question");
  expect((await w.json(["s"])).sessions).toMatchObject([
    { id: "s01", name: "sample", work: { pending: 1, uncommitted: 1 } },
  ]);

  await w.sh("cp .env copy", ["sample"]);
  await w.refusal("secret_found", ["s", "commit", "--keep"]);
  await w.sh("rm copy");
  await w.ok(["s", "commit", "--keep"]);
  expect(w.git(["log", "--format=%s", "main..omh/s01"])).toBe("Work in progress\nPending\nLanded");
});

test("a checkout that moves with format 1's session and jobs is followed", async () => {
  const w = sample(1);
  const cwd = join(w.dir, "moved");
  renameSync(w.repo, cwd);
  expect((await w.json(["s"], { cwd })).sessions).toMatchObject([
    { id: "s01", uid: expect.stringMatching(/^[0-9a-f]{12}$/), checkout: cwd, work: { pending: 1 } },
  ]);
  expect(await w.json(["job", "show", "j2"], { cwd })).toMatchObject({ repo: { root: cwd } });
  expect(await w.ok(["memory", "recall", "why do tests hang?"], { cwd })).toContain("The tests need Redis.");
  await w.sh("git status", ["sample"], { cwd });
  await w.ok(["s", "commit", "--keep"], { cwd });
  expect(w.git(["log", "--format=%s", "main..omh/s01"], cwd)).toBe("Work in progress\nPending\nLanded");
});

test("what a newer release stored is refused, and left as it is", async () => {
  const w = sample(1);
  const [key] = readdirSync(join(w.home, "sessions")).filter((name) => !name.endsWith(".json"));
  const raise = (path: string) =>
    writeFileSync(path, readFileSync(path, "utf8").replace(/"format": 1/, '"format": 99'));
  const cases: [string, (path: string) => void, string[]][] = [
    [`sessions/${key}/s01.json`, raise, ["shell", "-c", "true"]],
    [`shadow/${key}/s01.json`, raise, ["s", "commit", "--keep"]],
    ["creds/claude/work/account.json", raise, ["auth", "set", "claude", "work"]],
    [
      "settings.toml",
      (path) => writeFileSync(path, "format = 99\n"),
      ["config", "set", "idle_timeout", "1h"],
    ],
    [
      "jobs/jobs.db",
      (path) => new Database(path).exec("UPDATE versions SET version = 99; PRAGMA wal_checkpoint(TRUNCATE)"),
      ["job", "list"],
    ],
  ];
  for (const [name, makeNewer, args] of cases) {
    const path = join(w.home, name);
    const original = readFileSync(path);
    makeNewer(path);
    const newer = readFileSync(path);
    const said = await w.refusal("store_too_new", args, { input: "sk-ant-another-made-up-key" });
    expect(said, name).toMatch(/format 99.*Upgrade omh/s);
    expect(readFileSync(path).equals(newer)).toBe(true);
    writeFileSync(path, original);
  }
});

test("format 1's jobs and tasks, in every state, are shown as they were and can go on", async () => {
  const w = openSample(JOB_SAMPLE);
  onTestFinished(() => w.destroy());
  const shown = JSON.parse(readFileSync(join(w.dir, "shown.json"), "utf8"));
  const list = (noun: string) => w.json([noun, "list", "--limit", "99"]);
  expect((await list("job")).jobs).toEqual(shown.jobs);
  // A question that paused had taken this one out of its state, and no longer puts it back.
  const tasks = shown.tasks.map((task) => (task.id === "questioned" ? { ...task, state: "pr_open" } : task));
  expect((await list("task")).tasks).toEqual(tasks);

  const database = new Database(join(w.home, "jobs/jobs.db"));
  onTestFinished(() => void database.close());
  const rows = database.prepare("SELECT data FROM jobs UNION ALL SELECT data -> '$.job' FROM outbox").all();
  const records = rows.map((row: any) => JSON.parse(row.data));
  expect(new Set(records.map((record) => jobFrom(record).phase.name))).toEqual(
    new Set(Object.keys(STATE_OF)),
  );
  for (const record of records)
    expect(recordOf(jobFrom(record))).toEqual({ ...record, steady: expect.any(Object) });

  const first = (task: string) => shown.jobs.find(({ task_id }) => task_id === task).id;
  for (const task of ["deferred", "failed", "blocked", "cancelled", "undelivered", "delegation-failed"])
    expect([task, (await w.json(["job", "retry", first(task)])).state]).toEqual([task, "queued"]);
  for (const [task, ...words] of [
    ["paused", "continue"],
    ["asking", "answer", "q: this"],
  ])
    expect(await w.json(["job", "resume", first(task), ...words])).toHaveProperty("continuation");
});
