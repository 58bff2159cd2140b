import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "libsql";
import { expect, onTestFinished, test } from "vitest";
import { homeSample, openSample } from "../support/sample.ts";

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
  expect((await w.omh(["s", "commit", "--keep"])).code).toBe(1);
  await w.sh("rm copy");
  await w.ok(["s", "commit", "--keep"]);
  expect(w.git(["log", "--format=%s", "main..omh/s01"])).toBe("Work in progress\nPending\nLanded");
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
    const { code, stderr } = await w.omh(args, { input: "sk-ant-another-made-up-key" });
    expect([name, code, stderr]).toEqual([name, 1, expect.stringMatching(/format 99.*Upgrade omh/s)]);
    expect(readFileSync(path).equals(newer)).toBe(true);
    writeFileSync(path, original);
  }
});
