import { listContainers } from "../containers.ts";
import type { Engine } from "../engine.ts";
import { LABEL } from "../labels.ts";
import { releaseBuildCache } from "./build-cache.ts";
import { listImages, removeImage } from "./store.ts";

/** Only tags of omh's own form: an image that the user builds on ours inherits our labels. */
export const OWN_TAG = /^omh\/[\w.-]+:[0-9a-f]{12}$/;

/** Removes the tags that `current` replaces, except those that a container uses. Returns what went. */
export async function removeSuperseded(
  engine: Engine,
  imageClass: string,
  current: string,
): Promise<string[]> {
  const [images, containers] = await Promise.all([
    listImages(engine, { [LABEL.class]: imageClass }),
    listContainers(engine, {}),
  ]);
  const unused = images.filter(({ id }) => !containers.some(({ imageId }) => imageId === id));
  const removed: string[] = [];
  for (const tag of unused
    .flatMap(({ tags }) => tags)
    .filter((tag) => tag !== current && OWN_TAG.test(tag))) {
    if (await removeImage(engine, tag)) removed.push(tag);
  }
  if (removed.length > 0) await releaseBuildCache(engine);
  return removed;
}
