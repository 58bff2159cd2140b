import { mkdirSync } from "node:fs";
import { digest } from "../core/digest.ts";
import { OmhError } from "../core/errors.ts";
import type { Repo } from "../core/session.ts";
import { withLock } from "../home/lock.ts";
import { accept } from "./accepted.ts";
import { type Assignment, assign, assignmentsIn, keyOf, requireDefinition } from "./assignments.ts";
import { holdsHome, inCheckout, requireInside } from "./checkout.ts";
import {
  LAYERS,
  type LayerName,
  type LayerValue,
  LOCAL_FILE,
  layerFile,
  readLayer,
  requireOwn,
  SETTINGS_FORMAT,
  settingsIn,
} from "./layers.ts";
import { saveSource } from "./save.ts";
import { resolveSettings, trustInputOf } from "./settings.ts";
import type { Settings } from "./settings-schema.ts";
import { readSource } from "./source.ts";

export interface EditResult {
  file: string;
  changed: boolean;
  /** The values in later layers that still win over what was written. */
  outranked: LayerValue[];
}

/** A value of undefined removes the key. A function is given the settings as they are under the lock. */
export type Changes = Assignment[] | ((settings: Settings) => Assignment[]);

const isUnder = (path: string[], { path: top }: Assignment) => `${keyOf(path)}.`.startsWith(`${keyOf(top)}.`);

/**
 * Has git ignore the local layer. Unless the rule is to be `shared`, a new .gitignore ignores itself too,
 * so that a private setting leaves `git status` clean.
 */
export function ignoreLocalLayer(repo: Repo, shared = false): void {
  const file = inCheckout(repo, ".gitignore");
  requireInside(repo, file);
  const [itself, rule] = ["/.gitignore", `/${LOCAL_FILE}`];
  const before = readSource(file);
  const lines = (before ?? itself).trimEnd().split("\n");
  const kept = lines.filter((line) => !shared || line !== itself);
  const after = `${[...kept, ...(kept.includes(rule) ? [] : [rule])].join("\n")}\n`;
  if (after !== before) saveSource(file, after, 0o644);
}

function checkDestination(repo: Repo, layer: LayerName): void {
  if (layer === "committed" && holdsHome(repo)) {
    throw new OmhError(
      "invalid_settings",
      "this repository's .omh is omh's home, so it has no committed layer of its own",
      {
        remedy: "Set it for this checkout with omh repo set, or for every one with omh config set.",
      },
    );
  }
  requireInside(repo, inCheckout(repo));
  requireOwn(repo, layer);
}

async function apply(
  repo: Repo | undefined,
  layer: LayerName,
  changes: Assignment[],
  dryRun: boolean,
): Promise<EditResult> {
  const { withValue } = await import("./toml-edit.ts");
  const file = layerFile(repo, layer);
  const inRepo = layer === "yours" ? undefined : repo;
  if (inRepo) checkDestination(inRepo, layer);
  for (const { path, value } of changes.filter((change) => change.value !== undefined)) {
    const alone = {};
    assign(alone, path, value);
    assignmentsIn(alone);
  }
  const before = readSource(file) ?? `format = ${SETTINGS_FORMAT}\n`;
  settingsIn(before, file);
  const after = changes.reduce((text, change) => withValue(text, change, file), before);
  // Removing a key is how a broken file gets mended, so its other faults must not stand in the way.
  const sets = changes.filter(({ value }) => value !== undefined);
  if (sets.length > 0) assignmentsIn(settingsIn(after, file), `${file}: `);
  const later = repo && sets.length > 0 ? LAYERS.slice(LAYERS.indexOf(layer) + 1) : [];
  const written = ({ path }: Assignment) => sets.some((change) => isUnder(path, change));
  const outranked = later.flatMap((name) => readLayer(repo, name)).filter(written);

  if (!dryRun && after !== before) {
    if (inRepo) mkdirSync(inCheckout(inRepo), { recursive: true });
    if (inRepo && layer === "local") ignoreLocalLayer(inRepo);
    saveSource(file, after, layer === "committed" ? 0o644 : 0o600);
  }
  if (!dryRun && inRepo && sets.length > 0) {
    const widening = readLayer(inRepo, layer).filter(
      (found) => written(found) && requireDefinition(found.path).widens,
    );
    await accept(
      inRepo,
      widening.map((found) => trustInputOf(inRepo, found)),
    );
  }
  return { file, changed: after !== before, outranked };
}

/** Changes one layer, keeping its comments. What it writes counts as accepted, and nothing else in the file does. */
export async function editSettings(
  repo: Repo | undefined,
  layer: LayerName,
  changes: Changes,
  { dryRun = false }: { dryRun?: boolean } = {},
): Promise<EditResult> {
  const edit = () =>
    apply(repo, layer, Array.isArray(changes) ? changes : changes(resolveSettings(repo).settings), dryRun);
  return dryRun ? edit() : withLock(`settings-${digest(layerFile(repo, layer))}`, edit);
}
