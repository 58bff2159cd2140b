import { relative, sep } from "node:path";
import { digest } from "../core/digest.ts";
import type { Repo } from "../core/session.ts";
import { acceptanceIn, type TrustInput } from "./accepted.ts";
import { assign, keyOf, requireDefinition, spell, valueAt } from "./assignments.ts";
import { isTracked } from "./checkout.ts";
import type { Definition } from "./definition.ts";
import { type LayerValue, LOCAL_FILE, layerFile, layersIn, readLayer } from "./layers.ts";
import { DEFINITIONS, type Settings } from "./settings-schema.ts";
import { readSource } from "./source.ts";

export interface Resolution {
  settings: Settings;
  /** The value that won for each key that some layer sets, by key. */
  winners: Map<string, LayerValue>;
  /** Committed values that would win, and wait to be accepted. */
  withheld: LayerValue[];
  /** Widening values that the user wrote in the local layer by hand. Accepting them saves asking git again. */
  handWritten: LayerValue[];
}

export function trustInputOf(repo: Repo, { layer, path, value }: LayerValue): TrustInput {
  // A certificate in the repository can change under an unchanged path.
  const isOwnFile = path[0] === "ca_cert" && String(value).startsWith(repo.root + sep);
  const contents = isOwnFile ? ` (contents ${digest(readSource(String(value)) ?? "", 32)})` : "";
  return {
    name: `${keyOf(path)} in ${relative(repo.root, layerFile(repo, layer))}`,
    content: spell(value) + contents,
  };
}

function widens({ path, value }: LayerValue, settings: Settings): boolean {
  const replaced = valueAt(settings, path);
  return (
    spell(value) !== spell(replaced) && (requireDefinition(path).widens?.(value, replaced, path) ?? false)
  );
}

function defaultOf({ levels: [level] = [], fallback }: Definition): unknown {
  const copy = () => (Array.isArray(fallback) ? [...fallback] : fallback);
  if (!level) return copy();
  return Object.fromEntries("names" in level ? level.names.map((name) => [name, copy()]) : []);
}

export function defaultSettings(): Settings {
  const settings = {};
  for (const [key, definition] of Object.entries(DEFINITIONS)) {
    const value = defaultOf(definition);
    if (value !== undefined) assign(settings, key.split("."), value);
  }
  return settings as Settings;
}

/** Applies the layers in order. */
export function resolveSettings(repo: Repo | undefined): Resolution {
  const settings = defaultSettings();
  const winners = new Map<string, LayerValue>();
  const withheld = new Map<string, LayerValue>();
  const handWritten: LayerValue[] = [];
  const acceptance = repo && acceptanceIn(repo);
  let localIsTracked: boolean | undefined;

  function mayApply(found: LayerValue): boolean {
    if (!repo || found.layer === "yours" || !widens(found, settings)) return true;
    if (acceptance?.(trustInputOf(repo, found)) === "accepted") return true;
    if (found.layer === "committed") return false;
    localIsTracked ??= isTracked(repo, LOCAL_FILE);
    if (!localIsTracked) handWritten.push(found);
    return !localIsTracked;
  }

  for (const found of layersIn(repo).flatMap((layer) => readLayer(repo, layer))) {
    const key = keyOf(found.path);
    if (mayApply(found)) {
      assign(settings, found.path, found.value);
      winners.set(key, found);
      withheld.delete(key);
    } else withheld.set(key, found);
  }
  return { settings, winners, withheld: [...withheld.values()], handWritten };
}
