import { attach, type Ways } from "../../access/ssh/attach.ts";
import { INCLUDE_LINE, userConfig } from "../../access/ssh/config.ts";
import { OmhError } from "../../core/errors.ts";
import { printableLine, shellCommand } from "../../core/text.ts";
import { table } from "../../ui/table.ts";
import { type DefineCommand, explain } from "../command.ts";

function recipeLines({ recipes, url }: Ways): string[] {
  const rows = Object.entries(recipes).map(([label, words]) => [label, printableLine(shellCommand(words))]);
  return table([...rows, ["url", url]]);
}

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
      const { reporter, dryRun, out } = cli;
      const session = cli.session();
      const { ways, editor } = await attach(session, { named, yes, dryRun }, reporter);
      if (editor && dryRun)
        return out.answer(ways, () => printableLine(`would run ${shellCommand(editor.command)}`));
      if (editor) {
        process.exitCode = editor.exitCode;
        const ran = editor.exitCode !== undefined;
        if (!ran)
          reporter.warn(`${editor.command[0]} is not on your PATH. Open this address from the editor:`);
        return out.answer(ways, () => (ran ? [] : ways.url));
      }
      out.answer(ways, () => recipeLines(ways));
      const missing = `editors need "${INCLUDE_LINE}" at the top of ${userConfig()}`;
      const remedy = `Let omh add it: omh ${session.id} attach ${named ? `${named} ` : ""}--yes`;
      if (named) throw new OmhError("program_missing", missing, { remedy });
      if (!ways.included) reporter.notice(`${missing}. ${remedy}`);
    });
};

export default attachCommand;
