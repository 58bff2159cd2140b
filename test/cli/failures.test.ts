import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { newWorld } from "../support/world.ts";
import { newRig } from "../work/rig.ts";

test("a failure under --json is one document with a code, and the message is still on standard error", async () => {
  const rig = await newRig().start();
  const { world } = rig;
  rig.agent("touch new; git switch -q --detach");
  const cases = [
    [["s", "--nonsense"], "usage"],
    [["nonsense"], "usage"],
    [["s09", "log"], "session_not_found"],
    [["s", "commit", "--keep"], "not_on_branch"],
    [["s", "rm"], "would_lose_work"],
    [["s", "merge"], "nothing_to_do"],
    [["job", "show", "j9"], "not_found"],
    [["config", "set", "network", "closed"], "invalid_settings"],
    [["s", "sync"], "not_a_repository", { cwd: world.dir }],
    [["shell"], "engine_unreachable", { env: { DOCKER_HOST: `unix://${world.dir}/none.sock` } }],
  ];
  for (const [words, code, options] of cases) {
    const { stdout, stderr } = await world.omh(["--json", ...words], options);
    const { error } = JSON.parse(stdout);
    expect([words, error.code, typeof error.remedy]).toEqual([words, code, "string"]);
    expect(stderr).toContain(error.message);
  }
  expect((await world.omh(["s09", "shell", "--", "--json"])).stdout).toBe("");
});

test("OMH_DEBUG=1 logs git, the engine and locks with their times, and no secret", async () => {
  const world = newWorld();
  const secret = "sk-live-4f9a1c77e2b0";
  world.write(".env", `API_KEY=${secret}\n`);
  await world.ok(["repo", "set", "carry_in", ".env"]);
  const env = { OMH_DEBUG: "1" };
  const { stdout, stderr } = await world.omh(["shell", "-c", "echo hi; git commit -qm One --allow-empty"], {
    env,
  });
  expect(stdout).toBe("hi\n");
  for (const line of [
    /git: \d+ ms, exit 0: read-tree/,
    /engine: \d+ ms, done: \w/,
    /lock: \d+ ms, released: \w/,
  ])
    expect(stderr).toMatch(line);

  await world.ok(["s", "commit", "--keep"]);
  const pushed = await world.omh(["s", "push", secret], { env });
  expect(pushed.stderr).toContain("check-ref-format refs/heads/[secret]");
  expect(pushed.stderr).not.toContain(secret);
  expect((await world.omh(["s"])).stderr).toBe("");
});

test("a background process logs to a file", async () => {
  const world = newWorld();
  await world.sh("true");
  await world.ok(["s", "port", "8123"], { env: { OMH_DEBUG: "1" } });
  await expect
    .poll(() => readFileSync(join(world.home, "logs/debug.log"), "utf8"))
    .toMatch(/omh\[\d+\] (engine|lock): /);
  await world.ok(["s", "down"]);
});
