import { listNames } from "../core/files.ts";
import { shipped } from "../core/paths.ts";
import { SWITCHABLE_FEATURES, type SwitchableFeature } from "./capabilities.ts";
import { documentsIn, hooksIn } from "./entries.ts";
import { readServers } from "./mcp.ts";
import type { Settings } from "./settings-schema.ts";
import type { Entries } from "./types.ts";
import { hostVariableOf } from "./variables.ts";

/** A server, hooks and rules that only make sense together. */
export interface Feature extends Pick<Entries, "rules" | "mcp" | "hooks"> {
  name: string;
}

/** The features that follow from a setting. Any other that cannot be switched is always on. */
const IMPLIED: Record<string, (settings: Settings) => boolean> = {
  carry: ({ carry_in, env }) => carry_in.length > 0 || Object.values(env).some(hostVariableOf),
  network: ({ network }) => network !== "open",
};

export function isSwitchable(name: string): name is SwitchableFeature {
  return SWITCHABLE_FEATURES.some((feature) => feature === name);
}

export function isOn(name: string, settings: Settings): boolean {
  return isSwitchable(name) ? settings.omh[name] : (IMPLIED[name]?.(settings) ?? true);
}

function readFeature(name: string): Feature {
  const folder = shipped("base-set", "features", name);
  const origin = `feature:${name}` as const;
  return {
    name,
    rules: documentsIn(folder, origin).map((rule) =>
      rule.name === "rules" ? { ...rule, name: `${name}-rules` } : rule,
    ),
    mcp: readServers(`${folder}/mcp.json`, origin),
    hooks: hooksIn(`${folder}/hooks`, origin),
  };
}

export function shippedFeatures(): Feature[] {
  const folders = listNames(shipped("base-set", "features")).filter((name) => !name.startsWith("."));
  return [...new Set([...SWITCHABLE_FEATURES, ...folders])].map(readFeature);
}
