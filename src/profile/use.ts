import { OmhError } from "../core/errors.ts";
import type { Repo } from "../core/session.ts";
import { shellQuote } from "../core/text.ts";
import type { Assignment } from "./assignments.ts";
import { CAPABILITIES, type Capability } from "./capabilities.ts";
import { type Catalogue, loadCatalogue } from "./catalogue.ts";
import { editSettings } from "./edit.ts";
import { readLayer } from "./layers.ts";
import { refuseFeaturePart, requireSelectable, select } from "./selection.ts";
import type { SettingChange } from "./set.ts";
import { resolveSettings } from "./settings.ts";
import type { Entry } from "./types.ts";

/** The list that the committed layer starts from: its own, or else yours. */
function sharedList(repo: Repo, capability: Capability): string[] {
  const isList = ({ path }: Assignment) => path[0] === "use" && path[1] === capability;
  if (resolveSettings(repo).withheld.some(isList)) {
    throw new OmhError(
      "not_allowed",
      `this repository's use.${capability} selects entries that you have not accepted`,
      {
        remedy: "Review it first: omh repo trust",
      },
    );
  }
  const committed = readLayer(repo, "committed").find(isList);
  return (committed?.value as string[] | undefined) ?? resolveSettings(undefined).settings.use[capability];
}

function selectedBy(catalogue: Catalogue, capability: Capability, list: string[]): string[] {
  return select<Entry>(catalogue[capability], list).map(({ name }) => name);
}

async function changeList(
  repo: Repo,
  capability: Capability,
  dryRun: boolean,
  change: (list: string[]) => string[],
): Promise<SettingChange> {
  const path = ["use", capability];
  let value: string[] = [];
  const changes = () => {
    const list = sharedList(repo, capability);
    value = change(list);
    return value === list ? [] : [{ path, value }];
  };
  const result = await editSettings(repo, "committed", changes, { dryRun });
  const outranked = readLayer(repo, "local").filter((found) => found.path.join() === path.join());
  return { ...result, outranked, layer: "committed", path, value };
}

export function useEntries(
  repo: Repo,
  capability: Capability,
  names: string[],
  dryRun: boolean,
  catalogue = loadCatalogue(repo),
): Promise<SettingChange> {
  for (const name of names) requireSelectable(catalogue, capability, name);
  return changeList(repo, capability, dryRun, (list) => {
    const selected = selectedBy(catalogue, capability, list);
    const added = [...new Set(names)].filter((name) => !selected.includes(name));
    return added.length > 0 ? [...list, ...added] : list;
  });
}

/** A `*` that covers one of `names` is replaced by the names that it stood for. */
export function unuseEntries(
  repo: Repo,
  capability: Capability,
  names: string[],
  dryRun: boolean,
  catalogue = loadCatalogue(repo),
): Promise<SettingChange> {
  return changeList(repo, capability, dryRun, (list) => {
    const selected = selectedBy(catalogue, capability, list);
    for (const name of names.filter((wanted) => !list.includes(wanted) && !selected.includes(wanted))) {
      refuseFeaturePart(catalogue.features, capability, name);
      const isLocal = resolveSettings(repo).settings.use[capability].includes(name);
      throw new OmhError(
        "not_found",
        `this repository ${isLocal ? "itself " : ""}does not use ${capability}/${name}`,
        {
          remedy: isLocal
            ? `Your local layer selects it. To drop that list: omh repo unset ${shellQuote(`use.${capability}`)}`
            : "See what it uses: omh repo",
        },
      );
    }
    const rest = list.filter((name) => !names.includes(name));
    if (!selectedBy(catalogue, capability, rest).some((name) => names.includes(name))) return rest;
    const covered = selected.filter((name) => !list.includes(name) && !names.includes(name));
    return rest.flatMap((name) => (name === "*" ? covered : name));
  });
}

/** Adds `*` to each list that lacks it. The names stay, because they give the order and the opt-in hooks. */
export async function useAll(repo: Repo, dryRun: boolean): Promise<SettingChange[]> {
  const changes: SettingChange[] = [];
  for (const capability of CAPABILITIES) {
    changes.push(
      await changeList(repo, capability, dryRun, (list) => (list.includes("*") ? list : [...list, "*"])),
    );
  }
  return changes;
}
