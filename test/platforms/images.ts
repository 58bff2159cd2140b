// images.ts save|load FOLDER: copies the base image from this machine's engine to a platform's, which saves minutes
// of installing the same packages. Every layer above it is built there.
import { createReadStream, createWriteStream, existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { listNames } from "../../src/core/files.ts";
import { silentReporter } from "../../src/core/reporter.ts";
import { followProgress } from "../../src/engine/images/build.ts";
import { ensureImage, presentImages } from "../../src/engine/images/ensure.ts";
import { inspectImage, removeImage } from "../../src/engine/images/store.ts";
import { layerTag, rootReference } from "../../src/engine/images/tags.ts";
import { BASE_LAYER } from "../../src/sandbox/plan/layers.ts";
import { testEngine } from "../support/teardown.ts";

const RECIPE = { root: { kind: "debian" as const }, layers: [BASE_LAYER] };
const ROOT = rootReference(RECIPE.root);
const [action, folder] = process.argv.slice(2);
const engine = await testEngine();

async function save(): Promise<void> {
  const { tag } = await ensureImage(engine, RECIPE, { reporter: silentReporter });
  const archive = join(folder, encodeURIComponent(tag));
  if (existsSync(archive)) return;
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  const images = await engine.ask("save images", (client) => client.getImages({ names: [ROOT, tag] }));
  await pipeline(images, createWriteStream(`${folder}.part`));
  renameSync(`${folder}.part`, archive);
}

async function load(): Promise<void> {
  if ((await presentImages(engine, RECIPE)).length > RECIPE.layers.length) return;
  const [name] = listNames(folder);
  await followProgress(
    engine,
    (client) => client.loadImage(createReadStream(join(folder, name))),
    () => {},
  );
  // A tag is made from the parent's id, and each image store has ids of its own.
  const [saved, wanted] = [
    decodeURIComponent(name),
    layerTag(BASE_LAYER, (await inspectImage(engine, ROOT))!.id),
  ];
  if (saved === wanted) return;
  const [repo, tag] = wanted.split(":");
  await engine.ask("name the base image", (client) => client.getImage(saved).tag({ repo, tag }));
  await removeImage(engine, saved);
}

await (action === "save" ? save() : load());
