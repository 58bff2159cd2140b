import { defaultEditor, editorCommand, editorNames, runEditor, sshUrl } from "../../access/editors.ts";
import { INCLUDE_LINE, offerInclude, userConfig, writeAliases } from "../../access/ssh-config.ts";
import { ensureKeys } from "../../access/ssh-keys.ts";
import { OmhError } from "../../core/errors.ts";
import { agreeing, silentReporter } from "../../core/reporter.ts";
import type { Session } from "../../core/session.ts";
import { printableLine, shellCommand } from "../../core/text.ts";
import { startSandbox } from "../../session/launch/launch.ts";
import { aliasFile } from "../../session/ssh-aliases.ts";
import { table } from "../../ui/table.ts";
import { type DefineCommand, explain } from "../command.ts";

function recipesFor(session: Session, included: boolean): Record<string, string[]> {
  return {
    ssh: ["ssh", ...(included ? [] : ["-F", aliasFile()]), session.container],
    ...Object.fromEntries(editorNames().map((name) => [name, editorCommand(name, session)])),
  };
}

const attach: DefineCommand = (command, cli) => {
  explain(
    command,
    "Open a session in your editor, or print its SSH alias",
    "omh s attach",
    "omh s attach code",
    "omh s02 attach zed",
  )
    .argument("[editor]", "code, cursor, zed, nvim or one of your own; by default $OMH_EDITOR, then $EDITOR")
    .option("-y, --yes", "add omh's Include line to ~/.ssh/config without asking")
    .action(async (named: string | undefined, { yes }: { yes?: true }) => {
      const { reporter, dryRun, out } = cli;
      const session = cli.session();
      const name = named ?? defaultEditor();
      const editor = name === undefined ? undefined : editorCommand(name, session);
      if (!dryRun) {
        await Promise.all([ensureKeys(session.repo), startSandbox(session, reporter)]);
        await writeAliases(session.repo);
      }
      const included = await offerInclude(dryRun ? silentReporter : yes ? agreeing(reporter) : reporter);
      const recipes = recipesFor(session, included);
      const answer = {
        alias: session.container,
        url: sshUrl(session),
        config: aliasFile(),
        included,
        recipes,
      };
      const missing = `editors need "${INCLUDE_LINE}" at the top of ${userConfig()}`;
      const remedy = `Let omh add it: omh ${session.id} attach ${named ? `${named} ` : ""}--yes`;

      if (editor && dryRun)
        return out.answer(answer, () => printableLine(`would run ${shellCommand(editor)}`));
      if (editor && included) {
        process.exitCode = runEditor(editor);
        const ran = process.exitCode !== undefined;
        if (!ran) reporter.warn(`${editor[0]} is not on your PATH. Open this address from the editor:`);
        return out.answer(answer, () => (ran ? [] : answer.url));
      }
      const lines = Object.entries(recipes).map(([label, words]) => [
        label,
        printableLine(shellCommand(words)),
      ]);
      out.answer(answer, () => table([...lines, ["url", answer.url]]));
      if (named) throw new OmhError(missing, { remedy });
      if (!included) reporter.notice(`${missing}. ${remedy}`);
    });
};

export default attach;
