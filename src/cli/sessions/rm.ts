import { Option } from "commander";
import { OmhError, UsageError } from "../../core/errors.ts";
import type { Session } from "../../core/session.ts";
import { printableLine } from "../../core/text.ts";
import { sessionsOf } from "../../home/sessions.ts";
import { findSession } from "../../session/records.ts";
import { removeSession } from "../../work/remove.ts";
import { type DefineCommand, explain } from "../command.ts";
import type { Cli } from "../context.ts";

/** "The one used last" is too easy to get wrong for a command that deletes. */
function target(cli: Cli, argument: string | undefined): Session {
  if (argument && cli.namedSession)
    throw new UsageError("rm takes one session", `For example: omh ${argument} rm`);
  const named = argument ?? cli.namedSession;
  const ids = sessionsOf(cli.repo()).map(({ id }) => id);
  if (named !== undefined || ids.length < 2) return findSession(cli.repo(), named);
  throw new OmhError("ambiguous", `say which session to remove: there are ${ids.join(", ")}`, {
    remedy: `For example: omh ${ids[0]} rm`,
  });
}

const rm: DefineCommand = (command, cli) => {
  explain(command, "Remove a session, asking first if it holds any work", "omh s rm", "omh s02 rm --yes")
    .argument("[session]", "its id or name")
    .option("-y, --yes", "discard work that exists nowhere else")
    .addOption(new Option("--agreed <fingerprint>", "discard only what the launcher has shown").hideHelp())
    .action(async (argument: string | undefined, { yes, agreed }: { yes?: true; agreed?: string }) => {
      const { dryRun, reporter } = cli;
      const removed = await removeSession(target(cli, argument), { yes, agreed, dryRun }, reporter);
      const { id, branch, branchKept, discarded, stayed } = removed;
      if (stayed)
        reporter.warn(`the container and volumes of ${id} may still be there (${stayed}). Later: omh prune`);
      cli.out.answer({ ...removed, dryRun }, () => [
        `${dryRun ? "Would remove" : "Removed"} ${id}${branchKept ? "" : ` and its branch ${branch}`}.`,
        ...discarded.map((loss) => `  ${dryRun ? "would discard" : "discarded"} ${loss}`),
        ...(branchKept ? [`The branch ${branch} stays, because ${printableLine(branchKept)}.`] : []),
      ]);
    });
};

export default rm;
