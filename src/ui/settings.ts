import { relative, sep } from "node:path";
import { context, userHome } from "../core/context.ts";
import { printableLine, shellQuote } from "../core/text.ts";
import { keyOf, spell } from "../profile/assignments.ts";
import { CAPABILITIES } from "../profile/capabilities.ts";
import { commandFor } from "../profile/layers.ts";
import { masked } from "../profile/secrets.ts";
import type { SettingChange } from "../profile/set.ts";
import type { EntryRow, SettingRow } from "../profile/views.ts";
import type { Output } from "./output.ts";
import { headed, table } from "./table.ts";

/** A path as short as it can be while still working in the user's shell. */
export function shortPath(path: string): string {
  if (path.startsWith(`${userHome()}${sep}.`)) return printableLine(`~${path.slice(userHome().length)}`);
  return printableLine(path.startsWith(context().cwd + sep) ? relative(context().cwd, path) : path);
}

export function shownValue({ value, unset = "not set" }: SettingRow): string {
  return printableLine(value === null ? `(${unset})` : spell(value));
}

export function otherLayers({ others }: SettingRow): string {
  const said = others.map(({ layer, value, state }) =>
    state === "overridden" ? `over ${layer} ${spell(value)}` : `${layer} ${spell(value)} is not accepted`,
  );
  return printableLine(said.join("; "));
}

const isWritten = ({ layer, others }: SettingRow) => layer !== "default" || others.length > 0;

/** Those that some layer sets, or `all`. */
export function settingLines(out: Output, every: SettingRow[], command: string, all: boolean): string[] {
  const rows = every.filter((row) => all || isWritten(row));
  const cells = rows.map((row) => [
    printableLine(row.key),
    out.paint(row.layer === "default" ? "dim" : "cyan", row.layer),
    [
      shownValue(row),
      out.paint(
        row.others.some(({ state }) => state === "not accepted") ? "yellow" : "dim",
        otherLayers(row),
      ),
    ].join("  "),
  ]);
  if (rows.length === 0) return [`Every setting has its default. See them: omh ${command} --all`];
  return headed(out, ["KEY", "LAYER", "VALUE"], cells);
}

/** A line for each capability: the entries in use, then the rest. */
export function entryLines(out: Output, rows: EntryRow[]): string[] {
  const label = ({ name, origin }: EntryRow) => printableLine(origin === "repo" ? `${name} (repo)` : name);
  return table(
    CAPABILITIES.map((capability) => {
      const own = rows.filter((row) => row.capability === capability);
      const used = own.filter(({ selected }) => selected).map(label);
      const rest = own.filter(({ selected }) => !selected).map(label);
      const unused = rest.length > 0 ? out.paint("dim", `  (not selected: ${rest.join(", ")})`) : "";
      return [capability, (used.join(", ") || out.paint("dim", "none")) + unused];
    }),
  );
}

export function changeLine({ path, value, file, changed, replaced }: SettingChange, dryRun: boolean): string {
  const key = printableLine(keyOf(path));
  const where = shortPath(file);
  if (value === undefined)
    return changed
      ? `${dryRun ? "Would remove" : "Removed"} ${key} from ${where}`
      : `${key} is not set in ${where}`;
  const shown = printableLine(spell(masked(path, value)));
  const instead = replaced ? printableLine(`, in place of ${spell(masked(path, replaced))}`) : "";
  return changed
    ? `${dryRun ? "Would set" : "Set"} ${key} = ${shown} in ${where}${instead}`
    : `${key} is already ${shown}`;
}

export function outrankedLines({ outranked }: SettingChange): string[] {
  return outranked.map(({ layer, path, value }) => {
    const undo = `${commandFor(layer, "unset")} ${shellQuote(keyOf(path))}`;
    return `in this checkout it is outranked by the ${layer} layer's ${spell(masked(path, value))}. To drop that: ${undo}`;
  });
}
