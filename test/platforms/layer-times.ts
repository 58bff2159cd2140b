// Prints how long this engine takes over a layer that adds almost nothing, and over one that adds 220 MB.
import { randomUUID } from "node:crypto";
import { silentReporter } from "../../src/core/reporter.ts";
import { releaseBuildCache } from "../../src/engine/images/build-cache.ts";
import { ensureImage } from "../../src/engine/images/ensure.ts";
import { removeImage } from "../../src/engine/images/store.ts";
import { BASE_LAYER } from "../../src/sandbox/plan/layers.ts";
import { testEngine } from "../support/teardown.ts";

const ROUNDS = 5;
const engine = await testEngine();

async function timeLayer(script: string): Promise<number> {
  const files = { "install.sh": `${script} # ${randomUUID()}` };
  const layers = [
    BASE_LAYER,
    { name: "timed", kind: "test", context: "harness", args: { BIN: "sh" }, files },
  ];
  const started = performance.now();
  const { tag } = await ensureImage(
    engine,
    { root: { kind: "debian" }, layers },
    { reporter: silentReporter },
  );
  const taken = performance.now() - started;
  await removeImage(engine, tag);
  await releaseBuildCache(engine);
  return Math.round(taken);
}

for (const [name, script] of Object.entries({
  small: "touch /opt/small",
  large: "cp -a /usr/lib /opt/large",
})) {
  const times: number[] = [];
  for (let round = 0; round < ROUNDS; round++) times.push(await timeLayer(script));
  console.log(`${name}: ${times.sort((a, b) => a - b)[ROUNDS >> 1]} ms, the median of ${times.join(", ")}`);
}
