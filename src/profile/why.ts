import { isOmhError, OmhError } from "../core/errors.ts";
import type { Repo } from "../core/session.ts";
import { shellQuote } from "../core/text.ts";
import { keyOf, pathOf, patternOf, spell } from "./assignments.ts";
import { type BaseEntry, type BaseSet, loadBaseSet } from "./base-set.ts";
import type { Capability } from "./capabilities.ts";
import { type Catalogue, loadCatalogue } from "./catalogue.ts";
import { readCosts } from "./costs.ts";
import { type Feature, isSwitchable } from "./features.ts";
import { initWrote } from "./initialised.ts";
import { layerFile } from "./layers.ts";
import { loadProfile } from "./profile.ts";
import { DEFINITIONS, definitionOf, governingKey, keysBelow } from "./settings-schema.ts";
import { DATA_KINDS, dataStates } from "./shipped-data.ts";
import { didYouMean } from "./suggest.ts";
import type { Entry, Profile } from "./types.ts";
import { type EntryRow, entryRows, type SettingRow, settingRows } from "./views.ts";

type Provenance =
  | "a setting"
  | "omh's choice"
  | "generated at launch"
  | "differs from shipped"
  | "not installed"
  | "written by init"
  | "this repository's"
  | "yours"
  | "rejected";

type Fact = [label: string, text: string];

export interface Explanation {
  name: string;
  kind: string;
  verdict: Provenance;
  facts: Fact[];
}

const given = (label: string, text: string | undefined | false): Fact[] => (text ? [[label, text]] : []);

/** Errors about a settings file point at `omh why`, so it must explain a key while that file is still broken. */
function rowsOrFault(repo: Repo | undefined): { rows: SettingRow[]; fault?: string } {
  try {
    return { rows: settingRows(repo) };
  } catch (error) {
    if (!isOmhError(error)) throw error;
    return { rows: [], fault: error.message };
  }
}

function explainSetting(repo: Repo | undefined, key: string): Explanation[] {
  const path = pathOf(key);
  const top = governingKey(path) ?? "";
  const definition = definitionOf(top);
  if (!definition) return keysBelow(path).flatMap((inner) => explainSetting(repo, inner));
  const { about, type, fallback, unset, widens, widensWhen = "" } = definition;
  const { rows, fault } = rowsOrFault(repo);
  const own = rows.filter((row) => `${row.key}.`.startsWith(`${keyOf(path)}.`));
  const set = own.flatMap(({ key, value, layer, others }) => [
    ...(layer === "default" ? [] : [{ key, value, layer, state: "wins" }]),
    ...others.map((other) => ({ key, ...other })),
  ]);
  const isInit =
    repo && set.some(({ key, value, state }) => state === "wins" && initWrote(repo, key, spell(value)));
  const facts: Fact[] = [
    ["does", about],
    ["takes", (definition.levels ? `${patternOf(top, definition)} = ` : "") + type.expects],
    ...given("default", fallback === undefined ? unset : spell(fallback)),
    ...given("committed", widens && `needs omh repo trust ${widensWhen}`.trim()),
    ...set.map(
      ({ key, value, layer, state }): Fact => [
        state,
        `${key} = ${spell(value)} in ${layerFile(repo, layer)}`,
      ],
    ),
    ...given("value", fault && `cannot tell, because ${fault}`),
  ];
  return [{ name: key, kind: "setting", verdict: isInit ? "written by init" : "a setting", facts }];
}

function costFacts(capability: Capability, name: string): Fact[] {
  return readCosts().flatMap(({ harness, on, entries }) =>
    entries
      .filter((cost) => cost.capability === capability && cost.name === name)
      .map(
        ({ bytes, tokens }): Fact => [
          "costs",
          `${bytes} bytes, about ${tokens} tokens, in each ${harness} request (omh doctor --cost, ${on})`,
        ],
      ),
  );
}

function rationale(
  { because, measured: shipped, instead_of, since, remove }: BaseEntry,
  costs: Fact[],
): Fact[] {
  // The user's own measurement is newer, and of their machine.
  const measured = costs.length > 0 ? [] : shipped;
  return [
    ["because", because],
    ...measured.map(({ what, value, how, on }): Fact => ["measured", `${what}: ${value} (${how}, ${on})`]),
    ...costs,
    ...instead_of.map(({ name, why }): Fact => ["instead of", `${name}: ${why}`]),
    ["since", since],
    ["remove", remove],
  ];
}

function howToInstall({ feature, kind, name }: BaseEntry): string | undefined {
  if (!feature) return `omh use ${kind} ${name}`;
  return isSwitchable(feature) ? `omh repo enable ${feature}` : undefined;
}

function explainShipped(entry: BaseEntry, profile: Profile): Explanation {
  const { name, kind, feature } = entry;
  const entries: Entry[] = profile[kind];
  const found = entries.findLast((candidate) => candidate.name === name);
  const facts = [...given("feature", feature), ...rationale(entry, costFacts(kind, name))];
  if (!found)
    return {
      name,
      kind,
      verdict: "not installed",
      facts: [...facts, ...given("install", howToInstall(entry))],
    };
  if (found.origin === "yours" && kind === "mcp") {
    return { name, kind, verdict: "differs from shipped", facts: [["in use", found.path], ...facts] };
  }
  return { name, kind, verdict: feature && kind !== "mcp" ? "generated at launch" : "omh's choice", facts };
}

function explainFeature({ name, rules, mcp, hooks }: Feature, { features }: Profile): Explanation {
  const isOn = features.includes(name);
  const parts = Object.entries({ mcp, rules, hooks }).flatMap(([kind, own]) =>
    own.map((part) => `${kind}/${part.name}`),
  );
  const facts = [
    ...given("parts", parts.join(", ")),
    ...given(
      isOn ? "remove" : "install",
      isSwitchable(name) && `omh repo ${isOn ? "disable" : "enable"} ${name}`,
    ),
  ];
  return { name, kind: "feature", verdict: isOn ? "omh's choice" : "not installed", facts };
}

function explainOwn({ capability, name, origin, path, selected }: EntryRow): Explanation {
  const facts: Fact[] = [
    [
      "because",
      origin === "shipped"
        ? "The project uses this formatter, so each turn's changed files go through it."
        : "omh has no rationale for what it did not choose.",
    ],
    ["file", path],
    [
      "here",
      selected
        ? `selected; to leave it out: omh unuse ${capability} ${shellQuote(name)}`
        : `not selected; to select it: omh use ${capability} ${shellQuote(name)}`,
    ],
    ...costFacts(capability, name),
  ];
  const verdict =
    origin === "shipped" ? "generated at launch" : origin === "repo" ? "this repository's" : "yours";
  return { name, kind: capability, verdict, facts };
}

function explainData(): Explanation[] {
  const verdicts = { shipped: "omh's choice", edited: "differs from shipped", yours: "yours" } as const;
  return DATA_KINDS.flatMap((kind) =>
    dataStates(kind).map(({ name, path, state }) => ({
      name,
      kind,
      verdict: verdicts[state],
      facts: [
        ["file", path],
        ...given("restore", state === "edited" && "omh upgrade, which keeps this copy as *.yours"),
      ],
    })),
  );
}

function explainRejected({ name, because }: BaseSet["rejected"][number]): Explanation {
  return { name, kind: "candidate", verdict: "rejected", facts: [["because", because]] };
}

function explainEntries(repo: Repo | undefined, catalogue: Catalogue): Explanation[] {
  const { entry: entries, rejected } = loadBaseSet();
  const profile = loadProfile(repo);
  const own = entryRows(catalogue, profile.settings).filter(
    ({ name, origin }) => origin !== "shipped" || !entries.some((entry) => entry.name === name),
  );
  const alternatives = entries.flatMap(({ name: chosen, instead_of }) =>
    instead_of.map(({ name, why }) => ({ name, because: `${why} omh uses ${chosen}.` })),
  );
  return [
    ...entries.map((entry) => explainShipped(entry, profile)),
    ...catalogue.features.map((feature) => explainFeature(feature, profile)),
    ...own.map(explainOwn),
    ...explainData(),
    ...[...rejected, ...alternatives].map(explainRejected),
  ];
}

/** Everything that answers to `query`: a setting's key, a name, or `<capability>/<name>`. */
export function explainName(
  repo: Repo | undefined,
  query: string,
  catalogue = () => loadCatalogue(repo),
): Explanation[] {
  const settings = explainSetting(repo, query);
  if (settings.length > 0) return settings;
  const all = explainEntries(repo, catalogue());
  const found = all.filter(({ name, kind }) => query === name || query === `${kind}/${name}`);
  if (found.length > 0) return found;
  const known = [...Object.keys(DEFINITIONS), ...all.map(({ name }) => name)];
  throw new OmhError("not_found", `omh knows nothing called ${query}`, {
    remedy: `${didYouMean(query, known)}See what there is: omh info, omh config --all`,
  });
}
