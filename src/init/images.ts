import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { context } from "../core/context.ts";
import type { Reporter } from "../core/reporter.ts";
import { type Repo, type Session, SHELL } from "../core/session.ts";
import { inspectContainer } from "../engine/containers.ts";
import type { Engine } from "../engine/engine.ts";
import { presentImages } from "../engine/images/ensure.ts";
import { inspectImage } from "../engine/images/store.ts";
import { loadAdapter } from "../harness/adapter.ts";
import { adapterNames } from "../harness/names.ts";
import { newSession, sessionsOf } from "../home/sessions.ts";
import { holdsHome } from "../profile/checkout.ts";
import { loadProfile } from "../profile/profile.ts";
import type { Profile } from "../profile/types.ts";
import { dockerBackend } from "../sandbox/docker/backend.ts";
import { plannedSandbox, trustedProfile } from "../session/launch/inputs.ts";
import { readRecord } from "../session/records.ts";
import { engineFor } from "../session/state.ts";
import { writeProvisions } from "./derive.ts";

interface HarnessImage {
  harness: string;
  /** Missing only in a dry run that would have to build it. */
  tag: string | undefined;
}

export interface Images {
  /** The `[provision]` keys that were found to be needed, and written. */
  provisions: string[];
  images: HarnessImage[];
  /** The sessions whose containers were made from another image. */
  outdated: string[];
}

export const NO_IMAGES: Images = { provisions: [], images: [], outdated: [] };

/** The harnesses of this checkout's sessions. */
export function harnessesInUse(repo: Repo): string[] {
  return [...new Set(sessionsOf(repo).flatMap((session) => readRecord(session)?.harness ?? []))];
}

/** A harness that the user has on this machine is the one that they will launch first. */
export function likeliestHarness(): string {
  const folders = context().env.PATH?.split(delimiter) ?? [];
  const isInstalled = (name: string) =>
    folders.some((folder) => existsSync(join(folder, loadAdapter(name).bin)));
  return adapterNames().find(isInstalled) ?? "claude";
}

async function imageTag(
  { engine, repo, profile }: { engine: Engine; repo: Repo; profile: Profile },
  harness: string,
  reporter: Reporter,
  dryRun: boolean,
): Promise<string | undefined> {
  // Every session of a checkout has the same image, so any id will do.
  const session = newSession(repo, "s01");
  const adapter = harness === SHELL ? undefined : loadAdapter(harness);
  const sandbox = plannedSandbox(dockerBackend(engine), session, {
    purpose: { kind: "interactive" },
    profile,
    adapter,
  });
  const { recipe } = sandbox.plan;
  if (dryRun) return (await presentImages(engine, recipe))[recipe.layers.length];
  return (await sandbox.backend.ensureImage(sandbox, reporter)).tag;
}

async function isOutdated(engine: Engine, session: Session, images: HarnessImage[]): Promise<boolean> {
  const wanted = images.find(({ harness }) => harness === readRecord(session)?.harness);
  const container = wanted && (await inspectContainer(engine, session.container));
  if (!wanted || !container) return false;
  return !wanted.tag || container.imageId !== (await inspectImage(engine, wanted.tag))?.id;
}

/** Builds what a launch of each harness here would need. No running session is touched. */
export async function buildImages(
  repo: Repo,
  harnesses: string[],
  reporter: Reporter,
  dryRun: boolean,
): Promise<Images> {
  await trustedProfile(repo, reporter, dryRun);
  const provisions = dryRun || holdsHome(repo) ? [] : await writeProvisions(repo, reporter);
  if (harnesses.length === 0) return { ...NO_IMAGES, provisions };
  const profile = loadProfile(repo);
  const engine = await engineFor(repo);
  const images: HarnessImage[] = [];
  for (const harness of harnesses) {
    images.push({ harness, tag: await imageTag({ engine, repo, profile }, harness, reporter, dryRun) });
  }
  const sessions = sessionsOf(repo);
  const verdicts = await Promise.all(sessions.map((session) => isOutdated(engine, session, images)));
  return { provisions, images, outdated: sessions.filter((_, index) => verdicts[index]).map(({ id }) => id) };
}
