import { once } from "node:events";
import { mkdirSync, symlinkSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { socketPathOf } from "../../src/engine/addresses.ts";
import { testEngine } from "../support/teardown.ts";
import { newWorld } from "../support/world.ts";

/** Sends a command to QEMU's monitor, which vm.sh opens. */
async function tellMachine(command: string): Promise<void> {
  const monitor = connect(join(process.env.XDG_RUNTIME_DIR!, "monitor.sock")).resume();
  await once(monitor.end(`${command}\n`), "close");
}

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];

test("setup refuses a home that the machine cannot see", async () => {
  const { code, stderr } = await newWorld().omh(["setup"], { env: { OMH_HOME: "/tmp/unshared" } });
  expect([code, stderr]).toEqual([1, expect.stringContaining("OMH_HOME")]);
});

test("a new session's first git status takes at most twice a later one", async () => {
  const names = Array.from({ length: 2000 }, (_, at) => `src/${at % 40}/${at}.txt`);
  const w = newWorld({ files: Object.fromEntries(names.map((name) => [name, name.repeat(200)])) });
  // Its indexer would compete with the first status alone.
  await w.ok(["repo", "disable", "codegraph"]);
  // So would the gateway's start, which takes a minute under emulation.
  const timed = `echo; until curl -s -o /dev/null http://unlisted.invalid; do sleep 1; done; sleep 5
    TIMEFORMAT=%R; for _ in 1 2 3 4; do { time git status --short; } 2>&1; sleep 2; done`;
  const ratios: number[] = [];
  for (let session = 0; session < 3; session++) {
    const [first, ...later] = (await w.sh(timed, ["--new"])).trim().split("\n").map(Number);
    console.log(`git status took ${first} s, then ${later.join(", ")}`);
    ratios.push(first / median(later));
    await w.ok(["s", "down", "--all"]);
  }
  expect(median(ratios)).toBeLessThanOrEqual(2);
});

test("omh waits for a machine that is asleep behind Docker Desktop's socket", async () => {
  const w = newWorld();
  const socket = join(w.userHome, ".docker/run/docker.sock");
  mkdirSync(join(socket, ".."), { recursive: true });
  symlinkSync(socketPathOf((await testEngine()).address)!, socket);
  await tellMachine("stop");
  const asking = w.omh(["--dry-run", "setup"], { env: { DOCKER_HOST: `unix://${socket}` } });
  await sleep(7000);
  await tellMachine("cont");
  expect(await asking).toMatchObject({ code: 0 });
});

test("after the machine restarts, a session has its work and its port can be forwarded again", async () => {
  const w = newWorld();
  await w.sh("echo one > one; git add one; git commit -qm One; echo two > two");
  const url = await w.ok(["s", "port", "4310"]);
  await w.sh("sync");
  await tellMachine("system_reset");
  const state = async () => (await w.json(["s"])).sessions[0].state;
  await expect.poll(state, { timeout: 900_000, interval: 2000 }).toBe("stopped");

  expect(await w.sh("git log -1 --format=%s; cat two")).toBe("One\ntwo\n");
  expect(await w.ok(["s", "port", "4310"])).toBe(url);
  expect((await w.json(["s", "port"])).ports).toMatchObject([{ url: url.trim() }]);
});
