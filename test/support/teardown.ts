import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { removeTree } from "../../src/core/remove.ts";
import { discoverEngine } from "../../src/engine/discovery.ts";
import type { Engine } from "../../src/engine/engine.ts";
import { LABEL } from "../../src/engine/labels.ts";
import { listResources, removeResources } from "../../src/engine/resources.ts";

let engine: Promise<Engine> | undefined;

/** The real engine, which `npm test` has set up. Without one, a test fails. */
export function testEngine(): Promise<Engine> {
  engine ??= discoverEngine("auto").catch((error) => {
    engine = undefined;
    throw error;
  });
  return engine;
}

export async function holdings(home: string) {
  return listResources(await testEngine(), { [LABEL.home]: home });
}

/** What a test has killed, or left in the background, may still be making a container or a file. */
export async function destroyWorld({ dir, home }: { dir: string; home: string }): Promise<void> {
  const usedEngine = !process.env.OMH_TEST_UNIT && existsSync(`${home}/engine.json`);
  for (const deadline = Date.now() + 60_000; ; await sleep(200)) {
    try {
      if (usedEngine) await removeResources(await testEngine(), { [LABEL.home]: home });
      return await removeTree(dir);
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}
