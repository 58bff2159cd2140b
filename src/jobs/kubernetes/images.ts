import { digest } from "../../core/digest.ts";
import { OmhError } from "../../core/errors.ts";
import { removeFile } from "../../core/files.ts";
import type { Reporter } from "../../core/reporter.ts";
import type { Recipe } from "../../core/sandbox.ts";
import { jsonStore } from "../../core/store.ts";
import { type BuiltImage, ensureImage } from "../../engine/images/ensure.ts";
import { pushImage } from "../../engine/images/push.ts";
import { inHome } from "../../home/layout.ts";
import { withLock } from "../../home/lock.ts";
import type { Settings } from "../../profile/settings-schema.ts";
import type { Planned } from "../../sandbox/backend.ts";
import { requireSelectable } from "./architecture.ts";

const PUSH_WAIT_MS = 3_600_000;
const receipts = jsonStore<{ reference: string }>(1);
const receiptOf = (reference: string) => inHome.pushedImages(`${digest(reference)}.json`);

export function registryOf({ jobs }: Settings): string {
  if (jobs.kubernetes.registry) return jobs.kubernetes.registry.replace(/\/+$/, "");
  throw new OmhError(
    "invalid_settings",
    "the Kubernetes runner needs a registry that the cluster can pull from",
    {
      remedy: "omh repo set jobs.kubernetes.registry <host/path>",
    },
  );
}

/** Builds an image here and pushes it, once. Its `tag` is the name by which the cluster pulls it. */
export async function publish(
  { engine, input }: Planned,
  recipe: Recipe,
  reporter: Reporter,
): Promise<BuiltImage> {
  const { settings } = input.profile;
  const registry = registryOf(settings);
  const image = await ensureImage(engine, recipe, { reporter, caFile: settings.ca_cert });
  requireSelectable(image.architecture, settings.jobs.kubernetes);
  const reference = image.tag.replace(/^omh/, registry);
  const isPushed = () => Boolean(receipts.read(receiptOf(reference)));
  const push = async () => {
    if (isPushed()) return false;
    await pushImage(engine, image.tag, reference);
    receipts.write(receiptOf(reference), { reference });
    return true;
  };
  const pushAlone = () => withLock(`push-${digest(reference)}`, push, { waitMs: PUSH_WAIT_MS });
  if (!isPushed() && (await reporter.progress(`Pushing ${reference}`, pushAlone)))
    reporter.notice(`pushed ${reference}`);
  return { ...image, tag: reference };
}

/** The registry may have dropped an image that cannot be pulled, so the next attempt pushes it again. */
export function doubtImage(reference: string): void {
  removeFile(receiptOf(reference));
}
