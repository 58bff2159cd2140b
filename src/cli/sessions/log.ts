import * as operations from "../../operations/sessions.ts";
import { logLines, turnLines } from "../../ui/work.ts";
import { type DefineCommand, explain } from "../command.ts";

const log: DefineCommand = (command, cli) => {
  explain(command, "List the agent's commits, and which have landed", "omh s log", "omh s02 log --turns")
    .option("--turns", "list the snapshots that were taken after each turn")
    .action(async (options: { turns?: true }) => {
      const session = cli.session();
      if (options.turns) {
        const turns = await operations.turns(session);
        return cli.out.answer({ id: session.id, turns }, () => turnLines(cli.out, session.id, turns));
      }
      const found = await operations.log(session);
      cli.out.answer(found, () => logLines(cli.out, found));
    });
};

export default log;
