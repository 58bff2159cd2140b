import { printableLine } from "../core/text.ts";
import { type Outcome, tally } from "../harness/transfer/outcome.ts";
import type { Output } from "./output.ts";
import { table } from "./table.ts";

const STYLES = { added: "green", present: "dim", skipped: "yellow" } as const;

export function importLines(out: Output, outcomes: Outcome[], dryRun: boolean): string[] {
  const rows = outcomes.map(({ status, harness, kind, name, note = "" }) => [
    out.paint(STYLES[status], status === "added" && dryRun ? "would add" : status),
    ...[harness, `${kind}/${name}`, note].map(printableLine),
  ]);
  const nothing = outcomes.length > 0 ? "Nothing new to import." : "Found nothing to import.";
  const total = tally(outcomes) ? `${dryRun ? "Would import" : "Imported"} ${tally(outcomes)}.` : nothing;
  return [...table(rows), total];
}
