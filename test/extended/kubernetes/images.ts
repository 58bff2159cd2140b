// images.ts STORE: builds the images that need the network, and saves them for the cluster's own engine.
import { createWriteStream, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { readText } from "../../../src/core/files.ts";
import { silentReporter } from "../../../src/core/reporter.ts";
import type { Recipe } from "../../../src/core/sandbox.ts";
import { ensureImage, presentImages } from "../../../src/engine/images/ensure.ts";
import { loadAdapter } from "../../../src/harness/adapter.ts";
import { harnessLayer } from "../../../src/sandbox/plan/harness.ts";
import { BASE_LAYER } from "../../../src/sandbox/plan/layers.ts";
import { testEngine } from "../../support/teardown.ts";

const store = process.argv[2]!;
const engine = await testEngine();
const recipe: Recipe = {
  root: { kind: "debian" },
  layers: [BASE_LAYER, harnessLayer(loadAdapter("claude"))],
};
await ensureImage(engine, recipe, { reporter: silentReporter });
const tags = await presentImages(engine, recipe);

if (readText(join(store, "images.txt")) !== tags.join("\n")) {
  const archive = await engine.ask<Readable>("save images", (client) =>
    (client as any).getImages({ names: tags }),
  );
  await pipeline(archive, createWriteStream(join(store, "images.tar")));
  writeFileSync(join(store, "images.txt"), tags.join("\n"));
}
