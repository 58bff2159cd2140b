import type { Reporter } from "../core/reporter.ts";
import type { Runtime } from "../engine/addresses.ts";
import { discoverEngine, NoEngine, rememberEngine } from "../engine/discovery.ts";
import type { Engine } from "../engine/engine.ts";
import { ensureImage, presentImages } from "../engine/images/ensure.ts";
import { unappliedLimits } from "../engine/limits.ts";
import { startPrivateEngine } from "../engine/private-engine.ts";
import { loadSettings } from "../profile/profile.ts";
import { BASE_LAYER } from "../sandbox/plan/layers.ts";
import { requireSharedHome } from "./share.ts";

export interface SetupResult {
  engine: { url: string; source: string; description: string };
  /** Missing only in a dry run that would have to make it. */
  baseImage: string | undefined;
}

async function findOrStartEngine(runtime: Runtime, dryRun: boolean, reporter: Reporter): Promise<Engine> {
  try {
    return await discoverEngine(runtime);
  } catch (error) {
    if (!(error instanceof NoEngine) || dryRun || runtime === "podman") throw error;
    return startPrivateEngine(error, reporter);
  }
}

/** Finds an engine and makes the base image. It asks the reporter before it installs or starts anything. */
export async function setUp(dryRun: boolean, reporter: Reporter): Promise<SetupResult> {
  const { runtime, ca_cert: caFile } = loadSettings(undefined);
  const engine = await findOrStartEngine(runtime, dryRun, reporter);
  const described = { ...engine.address, description: engine.facts.description };
  const unapplied = unappliedLimits(engine.facts);
  if (unapplied) reporter.warn(unapplied.warning);
  const recipe = { root: { kind: "debian" as const }, layers: [BASE_LAYER] };
  if (dryRun) return { engine: described, baseImage: (await presentImages(engine, recipe))[1] };
  rememberEngine(engine, runtime);
  const { tag } = await ensureImage(engine, recipe, { reporter, caFile });
  await requireSharedHome(engine, tag);
  return { engine: described, baseImage: tag };
}
