import type { Repo } from "../../../core/session.ts";
import { printableLine, shellCommand } from "../../../core/text.ts";
import { pathOf, requireDefinition, spell } from "../../../profile/assignments.ts";
import { type Editable, editable, removeEntry } from "../../../profile/authoring.ts";
import { commandFor, LAYERS, type LayerName } from "../../../profile/layers.ts";
import { HIDDEN, masked } from "../../../profile/secrets.ts";
import { requireCapability } from "../../../profile/selection.ts";
import { removeServer } from "../../../profile/servers.ts";
import { type SettingChange, setSetting, type Target, unsetSetting } from "../../../profile/set.ts";
import { unuseEntries, useEntries } from "../../../profile/use.ts";
import { catalogueRows, type EntryRow, type SettingRow, settingRows } from "../../../profile/views.ts";
import { catalogueOf } from "../../../session/catalogue.ts";
import { otherLayers, outrankedLines, shortPath, shownValue } from "../../settings.ts";

/** What a key leads to: a question, the user's editor, or the command that it stood for. */
export type Step =
  | { kind: "text"; label: string; initial: string; answer: (text: string) => Step | Promise<Step> }
  | {
      kind: "choice";
      label: string;
      choices: readonly string[];
      initial?: string;
      answer: (choice: string) => Step | Promise<Step>;
    }
  | { kind: "editor"; file: Editable }
  | { kind: "done"; message: string };

export type Action = () => Step | Promise<Step>;

export interface Row {
  cells: [name: string, note: string, value: string];
  isSet: boolean;
  detail: string[];
  actions: { change?: Action; remove?: Action; toggle?: Action };
}

const done = (message: string): Step => ({ kind: "done", message });

function ran(command: string, change: SettingChange): Step {
  return done([command, ...outrankedLines(change)].join("\n"));
}

/** What `layer` has or inherits. Starting from a later layer's value would hand one checkout's list to all. */
function valueIn(layer: LayerName, row: SettingRow): unknown {
  if (row.layer === "default") return row.value;
  const said = [row, ...row.others.filter(({ state }) => state === "overridden")];
  const reach = LAYERS.slice(0, LAYERS.indexOf(layer) + 1).toReversed();
  return reach.flatMap((name) => said.filter((one) => one.layer === name))[0]?.value ?? null;
}

/** The value as the user would type it, unless part of it is hidden. */
function typed(value: unknown, isList: boolean): string {
  if (value === null || spell(value).includes(HIDDEN)) return "";
  if (!Array.isArray(value)) return typeof value === "string" ? value : spell(value);
  return isList && !value.join("").includes(",") ? value.join(", ") : spell(value);
}

function askValue(target: Target, key: string, row: SettingRow): Step {
  const { choices, isList = false } = requireDefinition(pathOf(key)).type;
  const answer = async (word: string) =>
    ran(
      `${commandFor(target.layer, "set")} ${shellCommand([key, String(masked(pathOf(key), word))])}`,
      await setSetting(target, key, [word]),
    );
  const initial = printableLine(typed(valueIn(target.layer, row), isList));
  if (choices) return { kind: "choice", label: key, choices, initial, answer };
  return { kind: "text", label: isList ? `${key} (commas between)` : key, initial, answer };
}

function settingRow(target: Target, row: SettingRow): Row {
  const { key, layer, about, expects, isPattern } = row;
  const askKey = (): Step => ({
    kind: "text",
    label: key,
    initial: key.slice(0, key.indexOf("<")),
    answer: (named) => askValue(target, named, row),
  });
  const remove = async () =>
    ran(`${commandFor(target.layer, "unset")} ${shellCommand([key])}`, await unsetSetting(target, key));
  return {
    cells: [key, isPattern ? "" : layer, isPattern ? "(add one)" : shownValue(row)],
    isSet: layer !== "default",
    detail: [about, otherLayers(row) || `Takes ${expects}.`],
    actions: isPattern ? { change: askKey } : { change: () => askValue(target, key, row), remove },
  };
}

function entryRow({ repo, dryRun }: Target, { capability, name, origin, path, selected }: EntryRow): Row {
  const words = shellCommand([capability, name]);
  const toggle = (checkout: Repo) => async () =>
    ran(
      `omh ${selected ? "unuse" : "use"} ${words}`,
      await (selected ? unuseEntries : useEntries)(
        checkout,
        capability,
        [name],
        dryRun,
        catalogueOf(checkout),
      ),
    );
  const remove = (): Step => ({
    kind: "choice",
    label: `Remove ${capability}/${name}?`,
    choices: ["no", "yes"],
    async answer(choice) {
      if (choice === "no") return done("");
      await (capability === "mcp" ? removeServer(name, dryRun) : removeEntry(capability, name, dryRun));
      return done(`omh config rm ${words}`);
    },
  });
  const change = (): Step => ({ kind: "editor", file: editable(capability, name) });
  return {
    cells: [`${capability}/${name}`, origin, selected ? "in use" : "not selected"],
    isSet: selected,
    detail: [shortPath(path)],
    actions: { ...(origin === "yours" ? { change, remove } : {}), toggle: repo && toggle(repo) },
  };
}

function newEntry(word: string): Step {
  const capability = requireCapability(word);
  const open = (name?: string): Step => ({ kind: "editor", file: editable(capability, name) });
  return capability === "mcp" ? open() : { kind: "text", label: "Name", initial: "", answer: open };
}

const NEW_ENTRY: Row = {
  cells: ["(add one)", "", ""],
  isSet: false,
  detail: ["A rule, skill, MCP server, command, subagent or hook, written in your editor."],
  actions: {
    change: () => ({
      kind: "choice",
      label: "New",
      choices: ["rule", "skill", "mcp", "command", "subagent", "hook"],
      answer: newEntry,
    }),
  },
};

export const TABS = ["Settings", "Catalogue"] as const;
export type Tab = (typeof TABS)[number];

export const LAYER_TITLES: Record<LayerName, string> = {
  yours: "your defaults",
  committed: "this repository, committed",
  local: "this checkout, for you alone",
};

export function rowsOf(tab: Tab, target: Target): Row[] {
  return tab === "Settings"
    ? settingRows(target.repo).map((row) => settingRow(target, row))
    : [
        ...catalogueRows(target.repo, catalogueOf(target.repo)).map((row) => entryRow(target, row)),
        NEW_ENTRY,
      ];
}
