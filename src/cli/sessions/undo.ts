import { plural, printableLine } from "../../core/text.ts";
import { indented } from "../../ui/work.ts";
import { undo as undoTo } from "../../work/undo.ts";
import { type DefineCommand, explain } from "../command.ts";
import { parseTurn } from "../turn-argument.ts";

const undo: DefineCommand = (command, cli) => {
  explain(command, "Put a session's files back as they were after a turn", "omh s undo", "omh s02 undo ~3")
    .argument("[~n]", "a snapshot from omh s log --turns; by default, the one before the last change")
    .action(async (which: string | undefined) => {
      const back = which === undefined ? undefined : parseTurn(which);
      const result = await undoTo(cli.session(), back, cli.dryRun, cli.reporter);
      const { id, to, files } = result;
      cli.out.answer({ ...result, dryRun: cli.dryRun }, () =>
        files.length === 0
          ? `The files are already as they were at ${to}.`
          : [
              `${cli.dryRun ? "Would put" : "Put"} ${plural(files.length, "file")} back to ${to}:`,
              ...indented(files.map(printableLine)),
              ...(cli.dryRun ? [] : [cli.out.paint("dim", `To undo this: omh ${id} undo`)]),
            ],
      );
    });
};

export default undo;
