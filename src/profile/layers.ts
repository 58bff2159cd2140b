import { resolve } from "node:path";
import { userHome } from "../core/context.ts";
import { OmhError } from "../core/errors.ts";
import type { Repo } from "../core/session.ts";
import { requireKnownFormat } from "../core/store.ts";
import { isTree, type Tree, valueAt } from "../core/tree.ts";
import { inHome, omhHome } from "../home/layout.ts";
import { type Assignment, assignmentsIn } from "./assignments.ts";
import { holdsHome, inCheckout, isInside, isTracked, requireInside } from "./checkout.ts";
import { readSource, tomlOf } from "./source.ts";

/** Later layers win. */
export const LAYERS = ["yours", "committed", "local"] as const;
export type LayerName = (typeof LAYERS)[number];

/** Outside a checkout there is only yours. */
export const layersIn = (repo: Repo | undefined): readonly LayerName[] => (repo ? LAYERS : ["yours"]);

export const LOCAL_FILE = "settings.local.toml";

/** The command that changes a layer, such as `omh repo set --shared`. */
export function commandFor(layer: LayerName, verb: "set" | "unset"): string {
  return { yours: `omh config ${verb}`, committed: `omh repo ${verb} --shared`, local: `omh repo ${verb}` }[
    layer
  ];
}

export interface LayerValue extends Assignment {
  layer: LayerName;
}

export function layerFile(repo: Repo | undefined, layer: LayerName): string {
  if (layer === "yours") return inHome.settings();
  if (repo) return inCheckout(repo, layer === "local" ? LOCAL_FILE : "settings.toml");
  throw new OmhError("not_a_repository", `the ${layer} layer belongs to a checkout, and this is not one`, {
    remedy: "Change to a git repository.",
  });
}

/** A path in a setting may start with `~`. Otherwise it is relative to the checkout or, in your layer, omh's home. */
export function locate(repo: Repo | undefined, layer: LayerName, path: string): string {
  return resolve(layer === "yours" || !repo ? omhHome() : repo.root, path.replace(/^~(?=\/)/, userHome));
}

export const SETTINGS_FORMAT = 1;

const MAX_KEYS = 2000;

const keysIn = (value: unknown): number =>
  isTree(value) ? Object.values(value).reduce((sum: number, inner) => sum + keysIn(inner), 0) : 1;

/** TOML reads `PYTHON = 3.10` as 3.1, which is another version, so a variable keeps its number as written. */
function keepTrailingZeros({ env, mcp }: Tree, text: string): void {
  const tables = [env, ...Object.values(isTree(mcp) ? mcp : {}).map((server) => valueAt(server, "env"))];
  const code = text.replace(/(^|\s)#.*/g, "");
  for (const [, name = "", number] of code.matchAll(/\b(\w+)["']?[ \t]*=[ \t]*(-?\d+\.\d*0)\b/g)) {
    for (const table of tables.filter(isTree)) if (table[name] === Number(number)) table[name] = number;
  }
}

/** A file's settings. One with no `format`, as a person writes it, has the first. */
export function settingsIn(text: string, file: string): Tree {
  const document = tomlOf(text, file);
  const { format, ...settings } = document;
  if (typeof format === "number") requireKnownFormat(file, format, SETTINGS_FORMAT);
  if (keysIn(settings) > MAX_KEYS)
    throw new OmhError("limit_exceeded", `${file} has more than ${MAX_KEYS} keys`, {
      remedy: "Remove some in an editor.",
    });
  return typeof format === "number" ? settings : document;
}

/** One launch asks for the settings several times, so a file whose text has not changed is parsed once. */
const parsed = new Map<string, { text: string; assignments: Assignment[] }>();

function assignmentsOf(file: string, text: string): Assignment[] {
  const known = parsed.get(file);
  if (known?.text === text) return known.assignments;
  const settings = settingsIn(text, file);
  keepTrailingZeros(settings, text);
  const assignments = assignmentsIn(settings, `${file}: `);
  parsed.set(file, { text, assignments });
  return assignments;
}

/** You may keep your local layer elsewhere. A link that came with the repository could lead to another's secrets. */
export function requireOwn(repo: Repo, layer: LayerName): void {
  const file = layerFile(repo, layer);
  const isLinked = layer === "local" && !isInside(repo, file);
  if (layer === "committed" || (isLinked && isTracked(repo, LOCAL_FILE))) requireInside(repo, file);
}

export function readLayer(repo: Repo | undefined, layer: LayerName): LayerValue[] {
  const file = layerFile(repo, layer);
  if (repo && layer === "committed" && holdsHome(repo)) return [];
  if (repo) requireOwn(repo, layer);
  const text = readSource(file);
  return (text ? assignmentsOf(file, text) : []).map(({ path, value }) => ({
    path,
    value:
      path[0] === "ca_cert" ? locate(repo, layer, String(value)) : Array.isArray(value) ? [...value] : value,
    layer,
  }));
}
