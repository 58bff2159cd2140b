import { spawnSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { JobFault } from "../../src/jobs/faults.ts";
import { failure } from "../support/refusals.ts";
import { BIN, newWorld } from "../support/world.ts";
import { newDesk } from "./desk.ts";
import { patchJob } from "./stored.ts";

test("looking, and a dry run, leave a new home as it was", async () => {
  const world = newWorld();
  const commands = ["status", "job list", "--dry-run agent start ada --runtime claude"];
  for (const words of commands) await world.ok(words.split(" "));
  expect(existsSync(world.home)).toBe(false);
});

test("blocked jobs show why, as text, and are cancelled in bulk only with --yes", async () => {
  const { world, store, queue, claim, fail, job } = await newDesk();
  const ids = [queue(), queue()];
  claim();
  for (const id of ids) fail(id, new JobFault("blocked", "agent_blocked", "needs \x1b[2Ja key"));
  patchJob(store, "j1", { updated_at: Date.now() - 8 * 86_400_000 });
  expect(await world.ok(["job", "list"])).toContain("WHY: blocked: needs \\x1b[2Ja key");

  const bulk = ["job", "cancel", "--state", "blocked", "--older-than", "7d"];
  expect(await world.ok(bulk)).toMatch(/j1 +ada .* 8d\nTo cancel 1 job, add --yes/);
  expect(job("j1").state).toBe("blocked");
  await world.ok([...bulk, "--yes"]);
  expect(ids.map((id) => job(id).state)).toEqual(["cancelled", "blocked"]);
  await world.refusal("usage", ["job", "cancel", "--state", "running", "--yes"]);
});

test("a prompt or a template past its limit is refused, and input that never ends is not waited for", async () => {
  const { world, queue } = await newDesk();
  expect(() => queue({ prompt: "é".repeat(40_001) })).toThrow(failure("usage", "at most 80000 bytes"));
  const endless = `yes | "${process.execPath}" "${BIN}" agent ask ada -`;
  expect(
    spawnSync("sh", ["-c", endless], { cwd: world.repo, env: world.env, encoding: "utf8" }),
  ).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("at most 80000 bytes"),
  });
  world.write("long.md", "x".repeat(20_001));
  const start = ["agent", "start", "bob", "--runtime", "claude", "--template", "long.md"];
  expect(await world.refusal("limit_exceeded", start)).toContain("is over 20000 bytes");
});

test("a home has one daemon, which reloads on SIGHUP and can be replaced when it has died", async () => {
  const world = newWorld();
  onTestFinished(async () => void (await world.omh(["daemon", "stop"])));
  const status = () => world.json(["daemon", "status"]);
  const { pid } = await world.json(["daemon", "start", "--poll", "5s"]);
  expect(await world.ok(["daemon", "start"])).toBe(`daemon already running with pid ${pid}\n`);
  expect(await world.omh(["daemon", "run"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`pid ${pid}`),
  });

  world.write(join(world.home, "settings.toml"), "[daemon]\nworkers = 5");
  process.kill(pid, "SIGHUP");
  await expect.poll(() => world.ok(["daemon", "logs"])).toContain("reloaded");
  rmSync(join(world.home, "jobs/daemon.log"));
  expect(await status()).toMatchObject({
    scope: { workers: 5 },
    warning: expect.stringContaining("journalctl"),
  });

  const restarted = await world.json(["daemon", "restart"]);
  expect(await status()).toMatchObject({ pid: restarted.pid, args: ["--poll=5s"] });
  process.kill(restarted.pid, "SIGKILL");
  await expect.poll(status).toMatchObject({ running: false });
  expect(await world.json(["daemon", "start"])).toMatchObject({ started: true });
});
