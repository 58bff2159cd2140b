import { expect, test } from "vitest";
import { runSequences } from "./differential/sequence.ts";
import { newRig } from "./rig.ts";

test.each([0, 12])("twelve random sequences from seed %d agree with two plain clones", async (seed) => {
  const tally = await runSequences(newRig().world, seed, 12);
  for (const verb of ["commit --keep", "commit -m", "sync", "sync --rebase"])
    expect(tally[verb].done).toBeGreaterThan(0);
});
