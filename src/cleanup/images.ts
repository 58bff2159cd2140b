import { OmhError } from "../core/errors.ts";
import type { Repo } from "../core/session.ts";
import type { Engine } from "../engine/engine.ts";
import { releaseBuildCache } from "../engine/images/build-cache.ts";
import { presentImages } from "../engine/images/ensure.ts";
import { type Image, listImages, removeImage } from "../engine/images/store.ts";
import { OWN_TAG } from "../engine/images/superseded.ts";
import { rootReference } from "../engine/images/tags.ts";
import { LABEL } from "../engine/labels.ts";
import { lineageOf } from "../engine/usage.ts";
import { gatewayRecipe } from "../gateway/container.ts";
import { loadAdapter } from "../harness/adapter.ts";
import { adapterNames } from "../harness/names.ts";
import { isPlaced } from "../home/checkouts.ts";
import { newSession } from "../home/sessions.ts";
import { loadProfile } from "../profile/profile.ts";
import { dockerBackend } from "../sandbox/docker/backend.ts";
import { BASE_LAYER } from "../sandbox/plan/layers.ts";
import { plannedSandbox } from "../session/launch/inputs.ts";
import type { Checkout } from "./checkouts.ts";
import type { EngineResources } from "./engine-resources.ts";
import { type Finding, inUse, type Judgement, removable } from "./finding.ts";

const DEBIAN_ROOT = { kind: "debian" } as const;

/** The images that a launch of any harness in this checkout would find ready. */
async function neededBy(engine: Engine, repo: Repo): Promise<string[]> {
  const profile = loadProfile(repo);
  const adapters = [undefined, ...adapterNames().map(loadAdapter)];
  const chains = adapters.flatMap((adapter) => {
    // With a stand-in no account is chosen, and neither has a part in an image.
    const wanted = {
      profile,
      adapter,
      purpose: { kind: "trial", standIn: { url: "http://127.0.0.1" } },
    } as const;
    const { plan, input } = plannedSandbox(dockerBackend(engine), newSession(repo, "s00"), wanted);
    return [plan.recipe, gatewayRecipe(input)].map((recipe) => presentImages(engine, recipe));
  });
  return (await Promise.all(chains)).flat();
}

export interface ImageContext {
  /** The tags that a container or a checkout needs. */
  needed: Set<string>;
  goneKeys: Set<string>;
  /** Why an image that this home does not need may be needed all the same. */
  doubt: string | undefined;
}

export function judgeImage(tag: string, { labels }: Pick<Image, "labels">, context: ImageContext): Judgement {
  if (context.needed.has(tag)) return inUse("needed by a sandbox or a checkout");
  if (context.goneKeys.has(labels[LABEL.repo] ?? "")) return removable("its checkout is gone");
  if (context.doubt) return { disposition: "unattributed", reason: context.doubt };
  return removable("no container or checkout needs it");
}

/**
 * Only tags of omh's own form, so never the Debian root, `:latest` or an image that the user built on ours.
 * `leaving` are the containers that this prune removes first.
 */
export async function imageFindings(
  { engine, containers, isShared }: EngineResources,
  checkouts: Checkout[],
  leaving: Promise<string[]>,
): Promise<Finding[]> {
  const live = checkouts.filter(({ state }) => state === "live");
  const planned = Promise.allSettled([
    presentImages(engine, { root: DEBIAN_ROOT, layers: [BASE_LAYER] }),
    ...live.map(({ repo }) => neededBy(engine, repo)),
  ]);
  const images = await listImages(engine, { [LABEL.class]: "" });
  const lineage = await lineageOf(engine, [rootReference(DEBIAN_ROOT), ...images.map(({ id }) => id)]);
  const [chains, gone] = [await planned, await leaving];
  const staying = containers.filter(({ name }) => !gone.includes(name));
  const usedIds = staying.flatMap(({ imageId }) => [imageId, ...(lineage.get(imageId)?.ancestors ?? [])]);
  const used = images.filter(({ id }) => usedIds.includes(id));
  const isUnsure =
    chains.some(({ status }) => status === "rejected") ||
    checkouts.some(
      ({ state, repo }) => state === "unreadable" || (state === "unattributed" && isPlaced(repo)),
    );
  const context: ImageContext = {
    needed: new Set([
      ...chains.flatMap((chain) => (chain.status === "fulfilled" ? chain.value : [])),
      ...used.flatMap(({ tags }) => tags),
    ]),
    goneKeys: new Set(checkouts.filter(({ state }) => state === "gone").map(({ repo }) => repo.key)),
    doubt: isShared
      ? "another omh home uses this engine"
      : isUnsure
        ? "a checkout could not be read"
        : undefined,
  };
  return images.flatMap((image) =>
    image.tags
      .filter((tag) => OWN_TAG.test(tag))
      .map((tag): Finding => {
        const judgement = judgeImage(tag, image, context);
        const remove = async () => {
          if (!(await removeImage(engine, tag))) throw new OmhError("busy", "the engine still needs it");
          await releaseBuildCache(engine);
        };
        const isAnothers = isShared && judgement.disposition === "unattributed";
        return {
          kind: "image",
          name: tag,
          bytes: lineage.get(image.id)?.bytes,
          ...judgement,
          ...(isAnothers ? {} : { remove }),
        };
      }),
  );
}
