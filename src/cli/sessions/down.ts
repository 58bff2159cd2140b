import { printableLine } from "../../core/text.ts";
import * as operations from "../../operations/sessions.ts";
import { table } from "../../ui/table.ts";
import { type DefineCommand, explain } from "../command.ts";

const down: DefineCommand = (command, cli) => {
  explain(
    command,
    "Stop a session's sandbox, keeping all its work",
    "omh s down",
    "omh s02 down",
    "omh s down --all",
  )
    .option("--all", "every session of this checkout")
    .action(async ({ all }: { all?: true }) => {
      const sessions = await operations.stopEach(cli.sessions(all), cli);
      const rows = sessions.map((row) => [
        row.id,
        row.outcome,
        "reason" in row ? printableLine(row.reason) : "",
      ]);
      cli.out.answer({ sessions }, () => (rows.length > 0 ? table(rows) : "No sessions."));
      if (sessions.some((row) => "reason" in row)) process.exitCode = 1;
    });
};

export default down;
