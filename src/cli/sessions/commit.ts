import { OmhError, UsageError } from "../../core/errors.ts";
import type { Session } from "../../core/session.ts";
import * as operations from "../../operations/sessions.ts";
import { gitEditor } from "../../ui/git-tools.ts";
import { harvestLines } from "../../ui/work.ts";
import type { Editor } from "../../work/todo.ts";
import { collect, type DefineCommand, explain } from "../command.ts";

interface Options extends Omit<operations.CommitRequest, "message" | "editor"> {
  message?: string[];
  edit?: true;
}

/** The user's editor, if these options call for it. */
function editorFor({ id, repo }: Session, { message, keep, edit }: Options): Editor | undefined {
  if (message || (keep !== undefined && !edit)) return undefined;
  if (process.stdin.isTTY && process.stdout.isTTY) return gitEditor(repo);
  const remedy = edit
    ? `Choose by number instead: omh ${id} commit --keep 1,3-4`
    : `Give the message: omh ${id} commit -m <message>\nOr land the agent's own commits: omh ${id} commit --keep`;
  const what = edit ? "--edit" : "a commit with no message";
  throw new OmhError("needs_terminal", `${what} needs a terminal for your editor`, { remedy });
}

const commit: DefineCommand = (command, cli) => {
  explain(
    command,
    "Land a session's work on its branch",
    "omh s commit --keep",
    "omh s commit --keep 1,3-4",
    'omh s02 commit -m "Fix the parser"',
  )
    .option("-m, --message <text>", "one commit of the files as they stand", collect)
    .option("--keep [numbers]", "the agent's own commits: all of them, or those named")
    .option("--edit", "with --keep: reorder, reword or meld them in your editor")
    .option("--no-verify", "do not run the repository's checks")
    .option("--allow-conflicts", "land files that have conflict markers")
    .option("--skip-carried", "leave out changes to tracked files that carry_in lists")
    .option("--skip-submodules", "leave changes inside submodules in the session")
    .action(async (options: Options) => {
      if (options.edit && options.keep === undefined)
        throw new UsageError("--edit goes with --keep", "For example: omh s commit --keep --edit");
      const session = cli.session();
      const request = {
        ...options,
        message: options.message?.join("\n\n"),
        editor: editorFor(session, options),
      };
      const result = await operations.commit(session, request, cli);
      cli.out.answer({ ...result, dryRun: cli.dryRun }, () => harvestLines(cli.out, result, cli.dryRun));
    });
};

export default commit;
