import type { Reporter } from "../core/reporter.ts";
import type { Repo } from "../core/session.ts";
import { offerImport } from "../harness/transfer/offer.ts";
import { stubDocuments } from "../memory/stubs.ts";
import type { Assignment } from "../profile/assignments.ts";
import { templateText } from "../profile/authoring.ts";
import { holdsHome, inCheckout, requireInside } from "../profile/checkout.ts";
import { ignoreLocalLayer } from "../profile/edit.ts";
import { type FileChange, installHome, startFile } from "../profile/install.ts";
import { layerFile } from "../profile/layers.ts";
import { trustedProfile } from "../session/launch/inputs.ts";
import { detectToolchain } from "../toolchain/toolchain.ts";
import { writeDerivedSettings } from "./derive.ts";

export interface Initialised {
  files: FileChange[];
  stacks: string[];
  tools: { key: string; version?: string }[];
  formatHooks: string[];
  /** What was derived and written to the committed layer. */
  settings: Assignment[];
  /** The keys of the notes that were written for the project's documents. */
  stubs: string[];
}

async function initialiseCheckout(repo: Repo, reporter: Reporter, dryRun: boolean): Promise<Initialised> {
  requireInside(repo, inCheckout(repo));
  const profile = await trustedProfile(repo, reporter, dryRun);
  const toolchain = detectToolchain(repo, profile.settings);
  const files = startFile(layerFile(repo, "committed"), templateText("committed.toml"), 0o644, dryRun);
  if (!dryRun) ignoreLocalLayer(repo, true);
  const settings = await writeDerivedSettings(
    { repo, toolchain, isFresh: files.length > 0, dryRun },
    reporter,
  );
  const tools = toolchain.tools.map(({ key, version }) => ({ key, version }));
  return {
    files,
    stacks: toolchain.stacks,
    tools,
    formatHooks: toolchain.formatHooks.map(({ name }) => name),
    settings,
    stubs: profile.features.includes("memory") ? await stubDocuments(repo, dryRun) : [],
  };
}

/** Lays out omh's home and, in a checkout, its .omh/. It can be run again, and keeps every edit. */
export async function initialise(
  repo: Repo | undefined,
  reporter: Reporter,
  dryRun: boolean,
): Promise<Initialised> {
  const home = await installHome({ replaceEdited: false, dryRun });
  if (!dryRun) await offerImport(reporter);
  const own =
    repo && !holdsHome(repo)
      ? await initialiseCheckout(repo, reporter, dryRun)
      : { files: [], stacks: [], tools: [], formatHooks: [], settings: [], stubs: [] };
  return { ...own, files: [...home, ...own.files] };
}
