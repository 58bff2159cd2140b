import { OmhError, UsageError } from "../../core/errors.ts";
import type { Session } from "../../core/session.ts";
import { gitEditor } from "../../ui/git-tools.ts";
import { harvestLines } from "../../ui/work.ts";
import { commitFiles, type Harvest, type HarvestOptions, keepCommits } from "../../work/commit.ts";
import { parseSelection } from "../../work/selection.ts";
import type { Editor } from "../../work/todo.ts";
import { collect, type DefineCommand, explain } from "../command.ts";
import type { Cli } from "../context.ts";

interface Options extends HarvestOptions {
  message?: string[];
  keep?: string | true;
  edit?: true;
  verify: boolean;
}

function editorFor(session: Session, what: string, remedy: string): Editor {
  if (process.stdin.isTTY && process.stdout.isTTY) return gitEditor(session.repo);
  throw new OmhError("needs_terminal", `${what} needs a terminal for your editor`, { remedy });
}

function harvest(cli: Cli, { message, keep, edit, verify, ...rest }: Options): Promise<Harvest> {
  const options = { ...rest, noVerify: !verify, dryRun: cli.dryRun };
  if (keep !== undefined && message) {
    throw new UsageError("-m makes one commit, and --keep lands the agent's own", "Give one or the other.");
  }
  if (edit && keep === undefined)
    throw new UsageError("--edit goes with --keep", "For example: omh s commit --keep --edit");
  const text = message?.join("\n\n");
  if (text?.trim() === "")
    throw new UsageError("the commit message is empty", 'Give one: omh s commit -m "Fix the parser"');
  const selection = typeof keep === "string" ? parseSelection(keep) : undefined;
  const session = cli.session();
  if (keep === undefined) {
    const remedy = `Give the message: omh ${session.id} commit -m <message>\nOr land the agent's own commits: omh ${session.id} commit --keep`;
    return commitFiles(
      session,
      text ?? editorFor(session, "a commit with no message", remedy),
      options,
      cli.reporter,
    );
  }
  const editor =
    edit && editorFor(session, "--edit", `Choose by number instead: omh ${session.id} commit --keep 1,3-4`);
  return keepCommits(session, { ...options, selection, editor }, cli.reporter);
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
      const result = await harvest(cli, options);
      cli.out.answer({ ...result, dryRun: cli.dryRun }, () => harvestLines(cli.out, result, cli.dryRun));
    });
};

export default commit;
