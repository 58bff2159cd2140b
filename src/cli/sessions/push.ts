import { printableLine } from "../../core/text.ts";
import { short } from "../../git/refs.ts";
import type { PushedWithPull } from "../../pulls/outbox/open.ts";
import { pushSession } from "../../work/push.ts";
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
    .action(async (wanted: string | undefined, { pr, force }: { pr?: boolean; force?: boolean }) => {
      const { dryRun } = cli;
      const session = cli.session();
      const operation = pr ? (await import("../../pulls/outbox/open.ts")).pushAndOpenPull : pushSession;
      const pushed: PushedWithPull = await operation(session, wanted, { dryRun, force }, cli.reporter);
      const { pull } = pushed;
      const where = printableLine(`${pushed.remote}/${pushed.name}`);
      cli.out.answer({ ...pushed, dryRun }, () => [
        `${dryRun ? "Would push" : "Pushed"} ${session.branch} (${short(pushed.commit)}) to ${where}.`,
        ...(pull
          ? [`${pull.created ? "Opened" : "Updated"} pull request ${pull.number}: ${printableLine(pull.url)}`]
          : []),
        ...(pr && dryRun ? ["Would open a pull request, unless it has one."] : []),
      ]);
    });
};

export default push;
