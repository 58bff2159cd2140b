import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect } from "vitest";
import { isAlive } from "../../src/core/processes.ts";
import { worldWithNeighbours } from "./neighbours.ts";
import { holdings } from "./teardown.ts";
import { BIN, type World } from "./world.ts";

/** Kills omh, and it alone, part of the way through a command. */
export async function killDuring(world: World, args: string[], afterMs: number): Promise<void> {
  const child = spawn(process.execPath, [BIN, ...args], {
    cwd: world.repo,
    env: world.env,
    stdio: "ignore",
    detached: true,
  });
  const exited = once(child, "exit");
  await Promise.race([sleep(afterMs), exited]);
  child.kill("SIGKILL");
  await exited;
  await expect.poll(() => isAlive(-child.pid!)).toBe(false);
}

async function durationOf(work: () => Promise<unknown>): Promise<number> {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

/** In each round, a launch, a harvest, a sync and a removal are killed at a seeded share of their usual time. */
export async function expectToSurviveKills(rounds: number, seed: number): Promise<void> {
  const { w } = await worldWithNeighbours();
  const shares = fc.sample(fc.noBias(fc.integer({ min: 25, max: 98 })), { seed, numRuns: rounds * 4 });
  const usual = new Map<string, number>();
  const interrupt = async (kind: string, args: string[]) => {
    if (usual.has(kind)) return killDuring(w, args, (usual.get(kind)! * shares.pop()!) / 100);
    usual.set(kind, await durationOf(() => w.ok(args)));
  };
  const ids = async (): Promise<string[]> => (await w.json(["s"])).sessions.map(({ id }) => id);

  for (let round = 0; round <= rounds; round++) {
    await interrupt("launch", ["--new", "shell", "-c", "true"]);
    const [, spare] = await ids();
    if (spare) expect(await w.sh("cat README.md; git status --short", [spare])).toBe("hello\n");

    await w.sh(`echo ${round} > work${round}; git add work${round}; git commit -qm "Work ${round}"`, ["s01"]);
    await interrupt("commit", ["s01", "commit", "--keep"]);
    await w.omh(["s01", "commit", "--keep"]);

    w.write(`trunk${round}`, "new\n");
    w.git(["add", "."]);
    w.git(["commit", "-qm", `Trunk ${round}`]);
    await w.sh(`echo edit ${round} > work${round}`, ["s01"]);
    await interrupt("sync", ["s01", "sync"]);
    await w.ok(["s01", "sync"]);
    expect(await w.sh(`cat work${round} trunk${round}`, ["s01"])).toBe(`edit ${round}\nnew\n`);
    await w.ok(["s01", "commit", "--keep"]);

    if (spare) await interrupt("rm", [spare, "rm", "--yes"]);
    for (const id of (await ids()).slice(1)) await w.ok([id, "rm", "--yes"]);
  }

  const subjects = w.git(["log", "--format=%s", "omh/s01"]).split("\n");
  for (let round = 0; round <= rounds; round++) {
    expect(subjects.filter((subject) => subject === `Work ${round}`)).toHaveLength(1);
    expect(w.git(["show", `omh/s01:work${round}`])).toBe(`edit ${round}`);
  }
  w.git(["fsck", "--strict"]);
  await w.ok(["s01", "rm", "--yes"]);
  const { items } = await w.json(["prune"]);
  expect(items.filter(({ kind, outcome }) => kind !== "image" && outcome === "unattributed")).toEqual([]);
  expect((await holdings(w.home)).containers).toEqual([]);
}
