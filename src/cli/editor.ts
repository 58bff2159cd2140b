import { attach, type Ways } from "../access/ssh/attach.ts";
import { INCLUDE_LINE, userConfig } from "../access/ssh/config.ts";
import { OmhError } from "../core/errors.ts";
import type { Session } from "../core/session.ts";
import { printableLine, shellCommand } from "../core/text.ts";
import { table } from "../ui/table.ts";
import type { Cli } from "./context.ts";

function recipeLines({ recipes, url }: Ways): string[] {
  const rows = Object.entries(recipes).map(([label, words]) => [label, printableLine(shellCommand(words))]);
  return table([...rows, ["url", url]]);
}

/** Opens a session in an editor and returns its exit code, or prints the ways to reach the session. */
export async function openEditor(
  cli: Cli,
  session: Session,
  named: string | undefined,
  yes: boolean,
): Promise<number> {
  const { reporter, dryRun, out } = cli;
  const { ways, editor } = await attach(session, { named, yes, dryRun }, reporter);
  if (editor && dryRun) {
    out.answer(ways, () => printableLine(`would run ${shellCommand(editor.command)}`));
    return 0;
  }
  if (editor) {
    const ran = editor.exitCode !== undefined;
    if (!ran) reporter.warn(`${editor.command[0]} is not on your PATH. Open this address from the editor:`);
    out.answer(ways, () => (ran ? [] : ways.url));
    return editor.exitCode ?? 0;
  }
  out.answer(ways, () => recipeLines(ways));
  const missing = `editors need "${INCLUDE_LINE}" at the top of ${userConfig()}`;
  const remedy = `Let omh add it: omh ${session.id} attach ${named ? `${named} ` : ""}--yes`;
  if (named) throw new OmhError("program_missing", missing, { remedy });
  if (!ways.included) reporter.notice(`${missing}. ${remedy}`);
  return 0;
}
