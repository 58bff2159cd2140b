import { type DefineCommand, explain } from "../command.ts";
import { openEditor } from "../editor.ts";

const attachCommand: DefineCommand = (command, cli) => {
  explain(
    command,
    "Open a session in your editor, or print its SSH alias",
    "omh s attach",
    "omh s attach code",
    "omh s02 attach zed",
  )
    .argument("[editor]", "code, cursor, zed, nvim or one of your own; by default $OMH_EDITOR, then $EDITOR")
    .option("-y, --yes", "add omh's Include line to ~/.ssh/config without asking")
    .action(async (named: string | undefined, { yes = false }: { yes?: boolean }) => {
      process.exitCode = await openEditor(cli, cli.session(), named, yes);
    });
};

export default attachCommand;
