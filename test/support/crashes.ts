import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect } from "vitest";
import { KILL_POINTS } from "../../src/core/kill-point.ts";
import { pidExists } from "../../src/core/processes.ts";
import { worldWithNeighbours } from "./neighbours.ts";
import { holdings } from "./teardown.ts";
import { BIN, type World } from "./world.ts";

function start(world: World, args: string[], env = {}) {
  const child = spawn(process.execPath, [BIN, ...args], {
    cwd: world.repo,
    env: { ...world.env, ...env },
    stdio: "ignore",
    detached: true,
  });
  const ended = once(child, "exit").then(async ([, signal]) => {
    await expect.poll(() => pidExists(-child.pid!)).toBe(false);
    return signal === "SIGKILL";
  });
  return { child, ended };
}

/** Kills omh, and it alone, part of the way through a command. It returns false if the command had ended by then. */
export async function killDuring(world: World, args: string[], afterMs: number): Promise<boolean> {
  const { child, ended } = start(world, args);
  await Promise.race([sleep(afterMs), ended]);
  child.kill("SIGKILL");
  return ended;
}

type Command = keyof typeof KILL_POINTS;
type Interrupt = (world: World, command: Command, args: string[], round: number) => Promise<unknown>;

/** Each round kills each command at its next named point, and fails if omh did not die there. */
export const atEachPoint: Interrupt = async (world, command, args, round) => {
  const point = KILL_POINTS[command][round % KILL_POINTS[command].length];
  expect([point, await start(world, args, { OMH_TEST_KILL_AT: point }).ended]).toEqual([point, true]);
};

/** Kills each command at a seeded share of the time that it took when it last finished. `kills` lists those that were in time. */
export function atSeededMoments(seed: number, count: number) {
  const shares = fc.sample(fc.noBias(fc.integer({ min: 25, max: 98 })), { seed, numRuns: count });
  const usual = new Map<Command, number>();
  const kills: Command[] = [];
  const interrupt: Interrupt = async (world, command, args) => {
    const time = usual.get(command);
    const started = performance.now();
    if (time === undefined) {
      await world.ok(args);
      usual.set(command, performance.now() - started);
    } else if (await killDuring(world, args, (time * shares.pop()!) / 100)) kills.push(command);
    else usual.set(command, performance.now() - started);
  };
  return { interrupt, kills };
}

/** In each round, a launch, a landing, a sync and a removal are interrupted. */
export async function expectToSurviveKills(rounds: number, interrupt: Interrupt): Promise<void> {
  const { w } = await worldWithNeighbours();
  const ids = async (): Promise<string[]> => (await w.json(["s"])).sessions.map(({ id }) => id);

  for (let round = 0; round < rounds; round++) {
    const during = (command: Command, ...args: string[]) => interrupt(w, command, args, round);
    await during("launch", "--new", "shell", "-c", "true");
    const [, spare] = await ids();
    if (spare) expect(await w.sh("cat README.md; git status --short", [spare])).toBe("hello\n");

    await w.sh(
      `echo ${round} > work${round}; git add work${round}; git commit -qm "Work ${round}"; touch loose${round}`,
      ["s01"],
    );
    await during("commit", "s01", "commit", "--keep");
    await w.ok(["s01", "commit", "--keep"]);

    w.write(`trunk${round}`, "new\n");
    w.git(["add", "."]);
    w.git(["commit", "-qm", `Trunk ${round}`]);
    await w.sh(`echo edit ${round} > work${round}`, ["s01"]);
    await during("sync", "s01", "sync");
    await w.ok(["s01", "sync"]);
    expect(await w.sh(`git status --short; cat work${round} trunk${round}`, ["s01"])).toBe(
      `edit ${round}\nnew\n`,
    );
    await w.ok(["s01", "commit", "--keep"]);

    if (spare) await during("rm", spare, "rm", "--yes");
    for (const id of (await ids()).slice(1)) await w.ok([id, "rm", "--yes"]);
  }

  const subjects = w.git(["log", "--format=%s", "omh/s01"]).split("\n");
  for (let round = 0; round < rounds; round++) {
    expect(subjects.filter((subject) => subject === `Work ${round}`)).toHaveLength(1);
    expect(w.git(["log", "--format=%s", "omh/s01", "--", `loose${round}`])).toBe("Work in progress");
    expect(w.git(["show", `omh/s01:work${round}`])).toBe(`edit ${round}`);
  }
  w.git(["fsck", "--strict"]);
  await w.ok(["s01", "rm", "--yes"]);
  const { items } = await w.json(["prune"]);
  expect(items.filter(({ kind, outcome }) => kind !== "image" && outcome === "unattributed")).toEqual([]);
  expect((await holdings(w.home)).containers).toEqual([]);
}
