import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { readText } from "../../src/core/files.ts";
import type { Script } from "../../src/guest/model/script.ts";
import { startModel } from "../../src/guest/model/server.ts";
import { BIN, newWorld, type World } from "../support/world.ts";

export const KEY = "made-up-model-key-5c1e90ab";

export const result = (decision: string, summary: string, more: object = {}) => ({
  say: `That is all.\n${JSON.stringify({ omh_result: { decision, summary, ...more } })}`,
});

/** What a runner needs of a world before its first job, such as its settings. */
export type Prepare = (world: World) => void | Promise<void>;

/** A world with a scripted model, and agents that run the real Claude Code against it. */
export async function newCrew(script: Script, agents: Record<string, string[]>, prepare?: Prepare) {
  const model = await startModel(script);
  onTestFinished(() => model.close());
  const world = newWorld();
  Object.assign(world.env, { ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: model.url });
  // Claude Code would otherwise ride out each scripted fault by itself.
  world.write(join(world.home, "settings.toml"), "[env]\nCLAUDE_CODE_MAX_RETRIES = 0\n");
  await prepare?.(world);
  for (const [name, flags] of Object.entries(agents))
    await world.ok(["agent", "start", name, "--runtime", "claude", ...flags]);

  const daemons: ChildProcess[] = [];
  const kill = async (daemon: ChildProcess) => {
    if (daemon.exitCode === null && daemon.signalCode === null && daemon.kill("SIGKILL"))
      await once(daemon, "exit");
  };
  onTestFinished(async ({ task }) => {
    await Promise.all(daemons.map(kill));
    if (task.result?.state === "fail") console.error(readText(join(world.home, "jobs/daemon.log")));
  });
  const show = (id: string) => world.json(["job", "show", id]);
  const until = async (id: string, wanted: object) => {
    await expect.poll(() => show(id), { timeout: 240_000, interval: 400 }).toMatchObject(wanted);
    return show(id);
  };
  return {
    ...{ world, model, show, until, kill },
    queue: async (...words: string[]) => (await world.ok(["agent", ...words, "--background"])).trim(),
    kinds: async (id: string): Promise<string[]> =>
      (await world.json(["job", "events", id])).events.map(({ kind }) => kind),
    /** The requests that offered tools and mention `word`. */
    asked: (word: string) =>
      model.requests.filter(({ tools, text }) => tools.length > 0 && text.includes(word)),
    /** Runs a daemon until it kills itself at `point`, and fails if it ends in any other way. */
    async crashAt(point: string) {
      const daemon = spawn(process.execPath, [BIN, "daemon", "run"], {
        cwd: world.dir,
        env: { ...world.env, OMH_TEST_KILL_AT: point },
        stdio: ["ignore", "ignore", "pipe"],
      });
      daemons.push(daemon);
      const [said, [, signal]] = await Promise.all([
        text(daemon.stderr),
        once(daemon, "exit", { signal: AbortSignal.timeout(240_000) }),
      ]);
      expect([signal, said]).toEqual(["SIGKILL", expect.stringContaining(`killed at ${point}\n`)]);
    },
    /** Resolves once it holds the home. */
    async daemon(...flags: string[]) {
      const options = { cwd: world.dir, env: world.env };
      const daemon = spawn(process.execPath, [BIN, "daemon", "run", ...flags], {
        ...options,
        stdio: ["ignore", "ignore", "inherit", "ipc"],
      });
      daemons.push(daemon);
      await once(daemon, "message");
      return daemon;
    },
  };
}
