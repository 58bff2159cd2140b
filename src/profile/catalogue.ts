import { OmhError } from "../core/errors.ts";
import { shipped } from "../core/paths.ts";
import type { Repo } from "../core/session.ts";
import { inHome } from "../home/layout.ts";
import type { Capability } from "./capabilities.ts";
import { holdsHome, inCheckout, requireInside } from "./checkout.ts";
import { documentsIn, filesIn, hooksIn, skillsIn } from "./entries.ts";
import { type Feature, isSwitchable, shippedFeatures } from "./features.ts";
import { readServers } from "./mcp.ts";
import { statSource } from "./source.ts";
import type { Entries, Entry, Hook } from "./types.ts";

/** Everything that `[use]` can select, and omh's features, which it cannot. */
export interface Catalogue extends Entries {
  features: Feature[];
  notices: string[];
}

export function repoHooks(repo: Repo): Hook[] {
  if (holdsHome(repo)) return [];
  const folder = inCheckout(repo, "hooks");
  for (const { name } of filesIn(folder, ".json")) requireInside(repo, `${folder}/${name}.json`);
  return hooksIn(folder, "repo");
}

export function featureOwning(
  features: Feature[],
  capability: Capability,
  name: string,
): Feature | undefined {
  const partsOf = (feature: Partial<Entries>): Entry[] => feature[capability] ?? [];
  return features.find((feature) => partsOf(feature).some((part) => part.name === name));
}

export function optInHooks(): Hook[] {
  return hooksIn(shipped("base-set", "hooks"), "shipped");
}

/** Such a hook would neither replace omh's nor run. */
export function refuseShippedHookName({ name, path }: Entry, features: Feature[], optIn: Hook[]): void {
  const feature = featureOwning(features, "hooks", name)?.name;
  if (!feature && !optIn.some((hook) => hook.name === name)) return;
  const off = feature && isSwitchable(feature) ? ` To be rid of omh's: omh repo disable ${feature}` : "";
  throw new OmhError("invalid_settings", `${path}: \`${name}\` is a name omh ships`, {
    remedy: `Rename the file.${off}`,
  });
}

function refuseRepoServers(repo: Repo): void {
  const path = inCheckout(repo, "mcp.json");
  if (!statSource(path) || holdsHome(repo)) return;
  throw new OmhError(
    "invalid_settings",
    `${path}: a repository names servers from your catalogue, it cannot declare one`,
    {
      remedy: `Move them to your catalogue, then delete the file: omh config mcp import .omh/mcp.json
A token for this checkout alone: omh repo set mcp.<name>.env.<VARIABLE> <value>`,
    },
  );
}

/** `derived` are the checkout's format hooks, which a hook of the same name replaces. */
export function loadCatalogue(repo: Repo | undefined, derived: Hook[] = []): Catalogue {
  if (repo) refuseRepoServers(repo);
  const features = shippedFeatures();
  const optIn = optInHooks();
  const hooks = [...hooksIn(inHome.hooks(), "yours"), ...(repo ? repoHooks(repo) : [])];
  for (const hook of hooks) refuseShippedHookName(hook, features, optIn);
  const { skills, strays } = skillsIn(inHome.skills(), "yours");
  return {
    rules: documentsIn(inHome.rules(), "yours"),
    skills,
    mcp: readServers(inHome.servers(), "yours"),
    commands: documentsIn(inHome.commands(), "yours"),
    subagents: documentsIn(inHome.subagents(), "yours"),
    hooks: [...new Map([...derived, ...hooks].map((hook) => [hook.name, hook])).values(), ...optIn],
    features,
    notices: strays.map((name) => `${inHome.skills(name)} has no SKILL.md, so it is not a skill`),
  };
}
