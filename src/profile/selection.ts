import { OmhError, UsageError } from "../core/errors.ts";
import { plural, shellQuote, some } from "../core/text.ts";
import { CAPABILITIES, type Capability } from "./capabilities.ts";
import { type Catalogue, featureOwning } from "./catalogue.ts";
import { type Feature, isSwitchable } from "./features.ts";
import type { Settings } from "./settings-schema.ts";
import { dataFiles } from "./shipped-data.ts";
import { didYouMean } from "./suggest.ts";
import type { Entry } from "./types.ts";

const isOptIn = (entry: Entry) => entry.origin === "shipped" && !("stack" in entry);

/** Such a hook exists only in a checkout that uses the formatter, so its name is good in any list. */
function isFormatHook(capability: Capability, name: string): boolean {
  return (
    capability === "hooks" &&
    name.endsWith("-format") &&
    dataFiles("stacks").has(name.replace(/-format$/, ""))
  );
}

/** The entries that a `[use]` list names, in its order. `*` stands for the rest, but not for omh's opt-in hooks. */
export function select<T extends Entry>(entries: T[], names: string[]): T[] {
  const byName = new Map(entries.map((entry) => [entry.name, entry]));
  const listed = new Set(names);
  const rest = entries.filter((entry) => !isOptIn(entry) && !listed.has(entry.name));
  return [...listed].flatMap((name) => (name === "*" ? rest : (byName.get(name) ?? [])));
}

export function requireCapability(word: string): Capability {
  const capability = CAPABILITIES.find((known) => known === word || known === `${word}s`);
  if (capability) return capability;
  throw new UsageError(
    `${word} is not a capability`,
    `${didYouMean(word, CAPABILITIES)}They are ${CAPABILITIES.join(", ")}.`,
  );
}

export function refuseFeaturePart(features: Feature[], capability: Capability, name: string): void {
  const feature = featureOwning(features, capability, name)?.name;
  if (!feature) return;
  throw new OmhError(
    "invalid_settings",
    `${capability}/${name} is omh's, and part of its ${feature} feature`,
    {
      remedy: isSwitchable(feature)
        ? `A feature's parts switch together: omh repo enable ${feature}, or omh repo disable ${feature}`
        : `See what it is for: omh why ${name}`,
    },
  );
}

export function noSuchEntry(capability: Capability, name: string, known: string[]): OmhError {
  const create =
    capability === "mcp"
      ? `mcp add ${shellQuote(name)} -- <command>`
      : `edit ${capability} ${shellQuote(name)}`;
  return new OmhError(
    "not_found",
    `your catalogue has no ${capability === "mcp" ? "MCP server" : capability.slice(0, -1)} called ${name}`,
    {
      remedy: `${didYouMean(name, known)}To create it: omh config ${create}`,
    },
  );
}

export function requireSelectable(catalogue: Catalogue, capability: Capability, name: string): void {
  const known = catalogue[capability].map((entry) => entry.name);
  if (known.includes(name) || isFormatHook(capability, name)) return;
  refuseFeaturePart(catalogue.features, capability, name);
  throw noSuchEntry(capability, name, known);
}

/** What keeps an explicit list from being silent: the entries that it leaves out, and the names that match none. */
export function selectionNotices(catalogue: Catalogue, use: Settings["use"]): string[] {
  const unselected: [string, string][] = [];
  const unknown: string[] = [];
  const notices: string[] = [];
  for (const capability of CAPABILITIES) {
    const entries: Entry[] = catalogue[capability];
    const selected = new Set(select(entries, use[capability]));
    for (const entry of entries) {
      if (!selected.has(entry) && !isOptIn(entry)) unselected.push([capability, entry.name]);
    }
    const known = new Set(["*", ...entries.map(({ name }) => name)]);
    for (const name of use[capability].filter((listed) => !known.has(listed))) {
      const feature = featureOwning(catalogue.features, capability, name);
      if (feature)
        notices.push(`[use] cannot select ${capability}/${name}: it is part of omh's ${feature.name}`);
      else if (!isFormatHook(capability, name)) unknown.push(`${capability}/${name}`);
    }
  }
  if (unselected[0]) {
    const count = plural(unselected.length, "catalogue entry is", "catalogue entries are");
    notices.push(
      `${count} not selected here: ${some(unselected.map((entry) => entry.join("/")))}`,
      `select with: omh use ${unselected[0].map(shellQuote).join(" ")}, or omh use --all`,
    );
  }
  if (unknown.length > 0) notices.push(`[use] names what your catalogue does not have: ${some(unknown)}`);
  return notices;
}
