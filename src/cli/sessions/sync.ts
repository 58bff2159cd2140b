import { plural, printableLine } from "../../core/text.ts";
import type { Synced } from "../../session/work/sync.ts";
import { syncEach } from "../../session/work/sync-each.ts";
import { indented } from "../../ui/work.ts";
import { type DefineCommand, explain } from "../command.ts";

function describe({ id, base, outcome, files, conflicts }: Synced, dryRun: boolean): string[] {
  if (outcome === "up to date") return [`${id} already has ${printableLine(base)}.`];
  const merged = `${dryRun ? "Would merge" : "Merged"} ${printableLine(base)} into ${id}, changing ${plural(files, "file")}`;
  if (outcome === "merged") return [`${merged}.`];
  const next = dryRun ? [] : [`The agent is told when it next starts: omh ${id} resume`];
  return [`${merged}, with conflicts in:`, ...indented(conflicts.map(printableLine)), ...next];
}

const sync: DefineCommand = (command, cli) => {
  explain(
    command,
    "Merge trunk into a session's files",
    "omh s sync",
    "omh s02 sync --down",
    "omh s sync --all",
  )
    .option("--base <ref>", "merge this, not trunk")
    .option("--down", "stop the sandbox first, even in the middle of a turn")
    .option("--all", "every session of this checkout, stopping at the first conflict")
    .action(async ({ base, down, all }: { base?: string; down?: true; all?: true }) => {
      const { dryRun, reporter, out } = cli;
      const { sessions, skipped, refusal } = await syncEach(
        cli.repo(),
        cli.sessions(all),
        { base, down, dryRun },
        reporter,
      );
      out.answer({ sessions, skipped, dryRun }, () => [
        ...sessions.flatMap((synced) => describe(synced, dryRun)),
        ...(skipped.length > 0 ? [`Not synced: ${skipped.join(", ")}`] : []),
      ]);
      if (refusal) throw refusal;
      if (sessions.at(-1)?.outcome === "conflicts") process.exitCode = 1;
    });
};

export default sync;
