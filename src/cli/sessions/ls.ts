import { UsageError } from "../../core/errors.ts";
import type { Session } from "../../core/session.ts";
import { listSessions } from "../../overview/listing.ts";
import { doubts, printSessions } from "../../ui/sessions.ts";
import { type DefineCommand, explain } from "../command.ts";
import type { Cli } from "../context.ts";

async function showOne(cli: Cli, session: Session): Promise<void> {
  const [{ UsageMeter }, { lastChecks }, { sessionFacts }, { factLines }] = await Promise.all([
    import("../../overview/usage.ts"),
    import("../../work/last-checks.ts"),
    import("../../ui/session-facts.ts"),
    import("../../ui/facts.ts"),
  ]);
  const [all, usage] = await Promise.all([listSessions(session.repo), new UsageMeter(session).read()]);
  const checks = lastChecks(session);
  const sessions = all.sessions.flatMap((row) => (row.id === session.id ? { ...row, usage, checks } : []));
  for (const doubt of doubts(sessions)) cli.reporter.warn(doubt);
  printSessions(cli.out, { sessions, leftovers: [] }, { notes: false });
  for (const row of cli.out.json ? [] : sessions)
    cli.out.line(["", ...factLines(cli.out, sessionFacts(row))].join("\n"));
}

const ls: DefineCommand = (command, cli) => {
  explain(command, "List this checkout's sessions, or show one", "omh s", "omh s02", "omh s --all --json")
    .alias("list")
    .option("--all", "the sessions of every checkout")
    .action(async ({ all }: { all?: true }) => {
      if (all && cli.namedSession)
        throw new UsageError("--all does not go with one session", "Use: omh s --all");
      if (cli.namedSession) return showOne(cli, cli.session());
      const listing = await listSessions(all ? undefined : cli.repo());
      for (const doubt of doubts(listing.sessions)) cli.reporter.warn(doubt);
      printSessions(cli.out, listing, { checkouts: all });
    });
};

export default ls;
