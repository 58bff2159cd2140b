import * as operations from "../../operations/sessions.ts";
import { syncLines } from "../../ui/work.ts";
import type { SyncedEach } from "../../work/sync-each.ts";
import { type DefineCommand, explain } from "../command.ts";
import type { Cli } from "../context.ts";

type Options = operations.SyncRequest & { all?: true };

async function syncChosen(cli: Cli, { all, ...request }: Options): Promise<SyncedEach> {
  cli.requireOneScope(all);
  if (all) return operations.syncAll(cli.repo(), request, cli);
  return { sessions: [await operations.sync(cli.session(), request, cli)], skipped: [], refusal: undefined };
}

const sync: DefineCommand = (command, cli) => {
  explain(
    command,
    "Merge a session's base into it, or rebase it onto that",
    "omh s sync",
    "omh s02 sync --rebase",
    "omh s sync --all",
  )
    .option("--base <ref>", "merge this, not the session's own base")
    .option("--rebase", "put the session's commits on top, and make no merge")
    .option("--abort", "go back to before a sync that has stopped at a conflict")
    .option("--down", "stop the sandbox first, even in the middle of a turn")
    .option("--all", "every session of this checkout, stopping at the first conflict")
    .action(async (options: Options) => {
      const { dryRun, out } = cli;
      const { sessions, skipped, refusal } = await syncChosen(cli, options);
      out.answer({ sessions, skipped, dryRun }, () => [
        ...sessions.flatMap((synced) => syncLines(synced, dryRun, options.rebase)),
        ...(skipped.length > 0 ? [`Not synced: ${skipped.join(", ")}`] : []),
      ]);
      if (refusal) throw refusal;
      if (sessions.at(-1)?.outcome === "conflicts") process.exitCode = 1;
    });
};

export default sync;
