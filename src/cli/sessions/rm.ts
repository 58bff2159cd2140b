import { OmhError, UsageError } from "../../core/errors.ts";
import type { Session } from "../../core/session.ts";
import { sessionsOf } from "../../home/sessions.ts";
import * as operations from "../../operations/sessions.ts";
import { findSession } from "../../session/records.ts";
import { removalLines } from "../../ui/work.ts";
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
    .action(async (argument: string | undefined, { yes }: { yes?: true }) => {
      const removed = await operations.remove(target(cli, argument), { yes }, cli);
      cli.out.answer({ ...removed, dryRun: cli.dryRun }, () => removalLines(removed, cli.dryRun));
    });
};

export default rm;
