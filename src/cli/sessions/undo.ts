import * as operations from "../../operations/sessions.ts";
import { undoLines } from "../../ui/work.ts";
import { type DefineCommand, explain } from "../command.ts";
import { parseTurn } from "../turn-argument.ts";

const undo: DefineCommand = (command, cli) => {
  explain(command, "Put a session's files back as they were after a turn", "omh s undo", "omh s02 undo ~3")
    .argument("[~n]", "a snapshot from omh s log --turns; by default, the one before the last change")
    .action(async (which: string | undefined) => {
      const turn = which === undefined ? undefined : parseTurn(which);
      const result = await operations.undo(cli.session(), { turn }, cli);
      cli.out.answer({ ...result, dryRun: cli.dryRun }, () => undoLines(cli.out, result, cli.dryRun));
    });
};

export default undo;
