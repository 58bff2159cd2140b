import { UsageError } from "../../core/errors.ts";
import type { Session } from "../../core/session.ts";
import * as operations from "../../operations/sessions.ts";
import { doubts, printSessions } from "../../ui/sessions.ts";
import { type DefineCommand, explain } from "../command.ts";
import type { Cli } from "../context.ts";

async function showOne(cli: Cli, session: Session): Promise<void> {
  const [row, { sessionFacts }, { factLines }] = await Promise.all([
    operations.status(session),
    import("../../ui/session-facts.ts"),
    import("../../ui/facts.ts"),
  ]);
  for (const doubt of doubts([row])) cli.reporter.warn(doubt);
  printSessions(cli.out, { sessions: [row], leftovers: [] }, { notes: false });
  if (!cli.out.json) cli.out.line(["", ...factLines(cli.out, sessionFacts(row))].join("\n"));
}

const ls: DefineCommand = (command, cli) => {
  explain(command, "List this checkout's sessions, or show one", "omh s", "omh s02", "omh s --all --json")
    .alias("list")
    .option("--all", "the sessions of every checkout")
    .action(async ({ all }: { all?: true }) => {
      if (all && cli.namedSession)
        throw new UsageError("--all does not go with one session", "Use: omh s --all");
      if (cli.namedSession) return showOne(cli, cli.session());
      const listing = await operations.list(all ? undefined : cli.repo());
      for (const doubt of doubts(listing.sessions)) cli.reporter.warn(doubt);
      printSessions(cli.out, listing, { checkouts: all });
    });
};

export default ls;
