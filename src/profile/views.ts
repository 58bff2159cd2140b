import type { Repo } from "../core/session.ts";
import { keyOf, patternOf, valueAt } from "./assignments.ts";
import { CAPABILITIES, type Capability } from "./capabilities.ts";
import { type Catalogue, loadCatalogue } from "./catalogue.ts";
import type { Definition } from "./definition.ts";
import { type LayerName, type LayerValue, layersIn, readLayer } from "./layers.ts";
import { masked } from "./secrets.ts";
import { select } from "./selection.ts";
import { resolveSettings } from "./settings.ts";
import { DEFINITIONS, governingKey, type Settings } from "./settings-schema.ts";
import type { Entry } from "./types.ts";

export interface SettingRow {
  key: string;
  /** Secrets are masked. Null when nothing sets it and it has no default. */
  value: unknown;
  layer: LayerName | "default";
  /** What the other layers say. */
  others: { layer: LayerName; value: unknown; state: "overridden" | "not accepted" }[];
  about: string;
  expects: string;
  /** What null means. */
  unset?: string;
  /** The row stands for keys that are yet to be made, such as `env.<NAME>`. */
  isPattern?: true;
}

function fixedPaths(key: string, { levels: [level] = [] }: Definition): string[][] {
  if (!level) return [key.split(".")];
  return "names" in level ? level.names.map((name) => [key, name]) : [];
}

/** Every key, with the value that won and its layer. Outside a checkout there is only your layer. */
export function settingRows(repo: Repo | undefined): SettingRow[] {
  const { settings, winners, withheld } = resolveSettings(repo);
  const written = layersIn(repo).flatMap((layer) => readLayer(repo, layer));
  const byKey = new Map<string, LayerValue[]>();
  for (const found of written) byKey.set(keyOf(found.path), [...(byKey.get(keyOf(found.path)) ?? []), found]);
  const waiting = new Set(withheld.map(({ layer, path }) => `${layer} ${keyOf(path)}`));
  return Object.entries(DEFINITIONS).flatMap(([top, definition]): SettingRow[] => {
    const common = { about: definition.about, expects: definition.type.expects, unset: definition.unset };
    const fixed = fixedPaths(top, definition);
    const paths = [
      ...fixed,
      ...written.filter(({ path }) => governingKey(path) === top).map(({ path }) => path),
    ];
    const rows = [...new Map(paths.map((path) => [keyOf(path), path]))].map(([key, path]): SettingRow => {
      const layer = winners.get(key)?.layer ?? "default";
      const others = (byKey.get(key) ?? [])
        .filter((found) => found.layer !== layer)
        .map((found) => ({
          layer: found.layer,
          value: masked(path, found.value),
          state: waiting.has(`${found.layer} ${key}`) ? ("not accepted" as const) : ("overridden" as const),
        }));
      return { key, value: masked(path, valueAt(settings, path)) ?? null, layer, others, ...common };
    });
    const pattern = patternOf(top, definition);
    if (fixed.length > 0) return rows;
    return [...rows, { key: pattern, value: null, layer: "default", others: [], ...common, isPattern: true }];
  });
}

export interface EntryRow extends Entry {
  capability: Capability;
  selected: boolean;
}

export function entryRows(catalogue: Catalogue, { use }: Settings): EntryRow[] {
  return CAPABILITIES.flatMap((capability) => {
    const entries: Entry[] = catalogue[capability];
    const selected = new Set(select(entries, use[capability]));
    return entries.map((entry) => {
      const { name, origin, path } = entry;
      return { capability, name, origin, path, selected: selected.has(entry) };
    });
  });
}

export function catalogueRows(repo: Repo | undefined, catalogue = loadCatalogue(repo)): EntryRow[] {
  return entryRows(catalogue, resolveSettings(repo).settings);
}
