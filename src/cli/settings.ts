import { keyOf } from "../profile/assignments.ts";
import { CAPABILITIES } from "../profile/capabilities.ts";
import { masked } from "../profile/secrets.ts";
import type { SettingChange } from "../profile/set.ts";
import { changeLine, outrankedLines } from "../ui/settings.ts";
import type { Cli } from "./context.ts";

export const CAPABILITY_HELP = CAPABILITIES.join(", ");

function dataOf({ path, value, layer, file, changed, outranked }: SettingChange): object {
  const outrankedBy = outranked.map((found) => found.layer);
  return { key: keyOf(path), value: masked(path, value) ?? null, layer, file, changed, outrankedBy };
}

export function printChanges(cli: Cli, changes: SettingChange[], whenNone = ""): void {
  cli.out.answer({ changes: changes.map(dataOf), dryRun: cli.dryRun }, () =>
    changes.length > 0 ? changes.map((change) => changeLine(change, cli.dryRun)) : whenNone,
  );
  for (const line of changes.flatMap(outrankedLines)) cli.reporter.warn(line);
}
