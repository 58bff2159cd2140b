import * as operations from "../../operations/sessions.ts";
import { pushLines } from "../../ui/work.ts";
import { type DefineCommand, explain } from "../command.ts";

const push: DefineCommand = (command, cli) => {
  explain(
    command,
    "Push a session's branch, with your credentials",
    "omh s push fix-parser",
    "omh s02 push --pr",
  )
    .argument("[name]", "the branch on the remote; needed once, then remembered")
    .option("--pr", "also open a pull request, unless the branch has one")
    .option("--force", "replace commits that were rewritten, unless somebody else has pushed since")
    .action(async (name: string | undefined, { pr, force }: { pr?: boolean; force?: boolean }) => {
      const { dryRun } = cli;
      const session = cli.session();
      const pushed = await operations.push(session, { name, pr, force }, cli);
      cli.out.answer({ ...pushed, dryRun }, () => [
        ...pushLines(session.branch, pushed, dryRun),
        ...(pr && dryRun ? ["Would open a pull request, unless it has one."] : []),
      ]);
    });
};

export default push;
