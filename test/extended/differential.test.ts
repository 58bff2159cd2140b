import { expect, test } from "vitest";
import { runSequences } from "../work/differential/sequence.ts";
import { newRig } from "../work/rig.ts";

const FIRST = Number(process.env.OMH_TEST_SEED ?? Date.now());
const COUNT = Number(process.env.OMH_TEST_SEQUENCES ?? 200);
const BATCH = 10;

const seeds = Array.from({ length: Math.ceil(COUNT / BATCH) }, (_, at) => FIRST + at * BATCH);

test.each(seeds)("ten random sequences from seed %d agree with two plain clones", async (seed) => {
  const tally = await runSequences(newRig().world, seed, BATCH);
  console.log(JSON.stringify(tally));
  expect(Object.values(tally).some(({ done }) => done > 0)).toBe(true);
});
