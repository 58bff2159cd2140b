import { tmpdir } from "node:os";
import { join } from "node:path";
import { digest } from "../../core/digest.ts";
import { OmhError } from "../../core/errors.ts";
import type { Reporter } from "../../core/reporter.ts";
import type { Recipe } from "../../core/sandbox.ts";
import { withLock } from "../../home/lock.ts";
import type { Engine } from "../engine.ts";
import type { ImageOptions } from "./make.ts";
import { type ImageDetails, inspectImage } from "./store.ts";
import { layerClass, layerTag, rootClass, rootReference } from "./tags.ts";

export interface BuiltImage extends ImageDetails {
  tag: string;
  /** Whether it was missing when it was asked for. */
  isNew: boolean;
  /** Stands for what the project runs on: it changes with each new root, base, toolchain or packages image. */
  toolchainId: string;
}

const TOOLCHAIN_KINDS = ["base", "toolchain", "packages"];

const BUILD_WAIT_MS = 3_600_000;

type Maker = typeof import("./make.ts");

/** Under a lock that all of the user's homes share, whatever their address for the engine, so that it is built once. */
async function makeOnce(
  engine: Engine,
  tag: string,
  reporter: Reporter,
  make: (maker: Maker) => Promise<void>,
): Promise<ImageDetails> {
  const lock = {
    directory: join(tmpdir(), `omh-locks-${process.getuid?.()}`),
    waitMs: BUILD_WAIT_MS,
    onWait: () => reporter.notice(`waiting for another omh, which is making ${tag}`),
  };
  const work = async () => {
    if (!(await inspectImage(engine, tag))) await make(await import("./make.ts"));
    return inspectImage(engine, tag);
  };
  const image = await withLock(digest(tag), work, lock);
  if (image) return image;
  throw new OmhError("image_failed", `the engine stopped before it had made ${tag}`, {
    remedy: "Run the command again.",
  });
}

/** The recipe's last image, making whichever of its layers are missing. */
export async function ensureImage(
  engine: Engine,
  { root, layers }: Recipe,
  options: ImageOptions,
): Promise<BuiltImage> {
  const obtain = async (tag: string, make: (maker: Maker) => Promise<void>) => {
    const found = await inspectImage(engine, tag);
    return { ...(found ?? (await makeOnce(engine, tag, options.reporter, make))), tag, isNew: !found };
  };
  let image = await obtain(rootReference(root), (maker) => maker.makeRoot(engine, root, options));
  let imageClass = rootClass(root);
  let toolchainId = digest(image.id);
  for (const layer of layers) {
    const parent = image;
    imageClass = layerClass(layer, imageClass);
    const target = { tag: layerTag(layer, parent.id), class: imageClass };
    image = await obtain(target.tag, (maker) => maker.makeLayer(engine, layer, parent, target, options));
    if (TOOLCHAIN_KINDS.includes(layer.kind)) toolchainId = digest(image.id);
  }
  return { ...image, toolchainId };
}

/** The tags of a recipe's images that exist now, root first. It is complete if it has one more than the layers. */
export async function presentImages(engine: Engine, { root, layers }: Recipe): Promise<string[]> {
  const present: string[] = [];
  let tag = rootReference(root);
  for (const next of [...layers, undefined]) {
    const image = await inspectImage(engine, tag);
    if (!image) break;
    present.push(tag);
    if (next) tag = layerTag(next, image.id);
  }
  return present;
}
