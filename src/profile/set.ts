import { isAbsolute, resolve } from "node:path";
import { OmhError, UsageError } from "../core/errors.ts";
import type { Repo } from "../core/session.ts";
import { shellQuote } from "../core/text.ts";
import { keyOf, pathOf, patternOf, requireDefinition, valueAt } from "./assignments.ts";
import { CAPABILITIES, SWITCHABLE_FEATURES } from "./capabilities.ts";
import { loadCatalogue } from "./catalogue.ts";
import { isTracked } from "./checkout.ts";
import { type EditResult, editSettings } from "./edit.ts";
import { isSwitchable } from "./features.ts";
import { commandFor, LAYERS, type LayerName, LOCAL_FILE, layerFile, layersIn, locate } from "./layers.ts";
import { overrideFault } from "./profile.ts";
import { isSecret } from "./secrets.ts";
import { requireSelectable } from "./selection.ts";
import { governingKey } from "./settings-schema.ts";
import { readSource, readToml } from "./source.ts";
import { didYouMean } from "./suggest.ts";
import { hostVariableOf } from "./variables.ts";

export interface Target {
  repo: Repo | undefined;
  layer: LayerName;
  dryRun: boolean;
}

export interface SettingChange extends EditResult {
  layer: LayerName;
  path: string[];
  /** Undefined when the key was removed. */
  value: unknown;
  /** The list that applied before, if the new one lacks some of it. */
  replaced?: unknown[] | undefined;
}

/** A key's own rules, beyond its type. Each would stop the next launch, so it is refused now. */
function checkMeaning({ repo, layer }: Target, path: string[], value: unknown): void {
  const [key, name = ""] = path;
  const items = Array.isArray(value) ? value.map(String) : [];
  const outside = key === "carry_in" && items.find((item) => /^[/~]|(^|\/)\.\.(\/|$)/.test(item));
  if (outside) {
    throw new OmhError("invalid_input", `carry_in takes paths inside the checkout, not ${outside}`, {
      remedy: "Copy it into the checkout, have git ignore it, and name the copy.",
    });
  }
  const certificate = key === "ca_cert" && typeof value === "string" && locate(repo, layer, value);
  if (certificate && !readSource(certificate)?.includes("-----BEGIN CERTIFICATE-----")) {
    throw new OmhError("invalid_settings", `there is no PEM certificate at ${certificate}`, {
      remedy: "Name a file that has a -----BEGIN CERTIFICATE----- line.",
    });
  }
  const fault = key === "mcp" && overrideFault(loadCatalogue(repo), name);
  if (fault) throw new OmhError("invalid_input", fault, { remedy: "See your servers: omh config mcp ls" });
  const capability = key === "use" && CAPABILITIES.find((known) => known === name);
  if (capability) {
    const catalogue = loadCatalogue(repo);
    for (const item of items.filter((listed) => listed !== "*"))
      requireSelectable(catalogue, capability, item);
  }
}

function refuseCommittedSecret({ repo, layer }: Target, path: string[], value: unknown): void {
  if (!repo || layer === "yours" || !isSecret(path, value) || hostVariableOf(String(value))) return;
  const orReference = `or set it to a reference to each person's own variable: '$${path.at(-1)}'`;
  if (layer === "committed" && path[0] === "mcp") {
    throw new OmhError(
      "secret_found",
      `${keyOf(path)} looks like a secret, and --shared would put it in the repository`,
      {
        remedy: `Leave out --shared, ${orReference}`,
      },
    );
  }
  if (layer === "local" && isTracked(repo, LOCAL_FILE)) {
    throw new OmhError(
      "secret_found",
      `${keyOf(path)} looks like a secret, and git tracks .omh/${LOCAL_FILE}`,
      {
        remedy: `Untrack it with git rm --cached .omh/${LOCAL_FILE}, ${orReference}`,
      },
    );
  }
}

async function changeSetting(target: Target, path: string[], value: unknown): Promise<SettingChange> {
  const { repo, layer, dryRun } = target;
  return { ...(await editSettings(repo, layer, [{ path, value }], { dryRun })), layer, path, value };
}

const writtenIn = (repo: Repo | undefined, layer: LayerName, path: string[]) =>
  valueAt(readToml(layerFile(repo, layer)) ?? {}, path);

/** People expect `set` to add to a list. */
function listReplacedBy({ repo, layer }: Target, path: string[], value: unknown): unknown[] | undefined {
  if (!Array.isArray(value)) return undefined;
  const lists = LAYERS.slice(0, LAYERS.indexOf(layer) + 1).map((name) => writtenIn(repo, name, path));
  const [before, kept] = [lists.findLast(Array.isArray), new Set(value)];
  return before?.some((item) => !kept.has(item)) ? before : undefined;
}

/** Sets `key` to the value that `words` spell on a command line. */
export async function setSetting(target: Target, key: string, words: string[]): Promise<SettingChange> {
  const path = pathOf(key);
  const definition = requireDefinition(path);
  const governing = governingKey(path) ?? "";
  const depth = (definition.levels?.length ?? 0) + governing.split(".").length;
  if (path.length < depth || (path.length > depth && !definition.nests)) {
    const pattern = patternOf(governing, definition);
    throw new UsageError(
      `${key} is not a whole key`,
      `Write it as: ${commandFor(target.layer, "set")} ${pattern} <value>`,
    );
  }
  let value = definition.type.fromWords(words);
  const isFromHere = key === "ca_cert" && target.layer === "yours";
  if (isFromHere && typeof value === "string" && !isAbsolute(value) && !value.startsWith("~/"))
    value = resolve(value);
  checkMeaning(target, path, value);
  refuseCommittedSecret(target, path, value);
  const replaced = listReplacedBy(target, path, value);
  return { ...(await changeSetting(target, path, value)), replaced };
}

/** Any key that is in the file can be removed, known or not. */
export async function unsetSetting(target: Target, key: string): Promise<SettingChange> {
  const { repo, layer } = target;
  const path = pathOf(key);
  const holds = (name: LayerName) => writtenIn(repo, name, path) !== undefined;
  if (!holds(layer)) {
    requireDefinition(path);
    const other = layersIn(repo).findLast(holds);
    if (other) {
      throw new OmhError(
        "not_found",
        `${keyOf(path)} is set in ${layerFile(repo, other)}, not in ${layerFile(repo, layer)}`,
        {
          remedy: `Remove it there: ${commandFor(other, "unset")} ${shellQuote(keyOf(path))}`,
        },
      );
    }
  }
  return changeSetting(target, path, undefined);
}

export async function switchFeature(target: Target, name: string, on: boolean): Promise<SettingChange> {
  if (isSwitchable(name)) return changeSetting(target, ["omh", name], on);
  const { features } = loadCatalogue(target.repo);
  const owner = features.find(({ rules, hooks }) =>
    [...rules, ...hooks].some((part) => part.name === name),
  )?.name;
  const hint =
    owner && isSwitchable(owner)
      ? `It is part of ${owner}, whose parts switch together. `
      : didYouMean(name, SWITCHABLE_FEATURES);
  throw new OmhError("unsupported", `${name} is not a feature that can be switched`, {
    remedy: `${hint}The features are ${SWITCHABLE_FEATURES.join(", ")}. For a catalogue entry: omh use, omh unuse`,
  });
}
