import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { pauseContainer, stopContainer } from "../../src/engine/containers.ts";
import { testEngine } from "../support/teardown.ts";
import { newWorld } from "../support/world.ts";

test("a launch stops an idle sandbox, and leaves those that are watched, busy or cannot be asked", async () => {
  const w = newWorld();
  await w.ok(["repo", "set", "idle_timeout", "off"]);
  await w.sh("echo kept > work.txt");
  await w.sh("true", ["--new"]);
  // A rejoin, whose terminal may come by another way than the engine's exec.
  await w.terminal(["s02", "shell"]).waitFor(":/work");
  await w.sh("true", ["--new"]);
  await w.sh("setsid sh -c 'while :; do date > /work/log; sleep 0.2; done' >/dev/null 2>&1 &", ["--new"]);
  const sessions = async () => (await w.json(["s"])).sessions;
  // The rootless engines of test/platforms cannot pause.
  const engine = await testEngine();
  const canPause = !engine.facts.rootless;
  if (canPause) await pauseContainer(engine, (await sessions())[2].container);
  const verdicts = async () =>
    JSON.parse((await w.omh(["--json", "--dry-run", "prune", "--idle"])).stdout).sessions.map(
      ({ outcome, reason }) => (outcome === "active" ? reason : outcome),
    );
  expect(await verdicts()).toEqual(new Array(4).fill("idle_timeout is off"));

  // Longer than a busy machine keeps the writer waiting.
  await w.ok(["repo", "set", "idle_timeout", "12s"]);
  await expect
    .poll(verdicts, { interval: 1000, timeout: 120_000 })
    .toEqual([
      "would stop",
      "somebody is connected",
      canPause ? "could not be asked" : "would stop",
      "files were written",
    ]);
  const launch = await w.omh(["s04", "shell", "-c", "echo only this"]);
  expect(launch).toMatchObject({ code: 0, stdout: "only this\n", stderr: "" });
  await expect
    .poll(async () => (await sessions()).map(({ state }) => state))
    .toEqual(["stopped", "up", canPause ? "up" : "stopped", "up"]);
  await w.ok(["repo", "set", "idle_timeout", "off"]);
  expect(await w.sh("cat work.txt", ["s01"])).toBe("kept\n");
});

test("the keys of a sandbox that stopped without omh leave the disk, and a running one's stay", async () => {
  const w = newWorld();
  await w.sh("true");
  await w.sh("true", ["--new"]);
  const [key] = readdirSync(join(w.home, "gateway"));
  const grants = () =>
    readdirSync(join(w.home, "gateway", key, "grants")).flatMap(
      (name) => /^(s\d+)-\w+\.json$/.exec(name)?.[1] ?? [],
    );
  await stopContainer(await testEngine(), (await w.json(["s"])).sessions[0].container);
  await w.ok(["--dry-run", "prune", "--idle"]);
  expect(grants().sort()).toEqual(["s01", "s02"]);
  await w.ok(["prune", "--idle"]);
  expect(grants()).toEqual(["s02"]);
});
