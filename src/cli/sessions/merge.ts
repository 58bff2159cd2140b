import { plural, printableLine } from "../../core/text.ts";
import * as operations from "../../operations/sessions.ts";
import { collect, type DefineCommand, explain } from "../command.ts";

const merge: DefineCommand = (command, cli) => {
  explain(
    command,
    "Merge a session's branch into your checkout's branch",
    "omh s merge",
    "omh s02 merge --squash",
  )
    .option("--squash", "as one ordinary commit")
    .option("-m, --message <text>", "the message of the commit that it makes", collect)
    .action(async (options: { squash?: true; message?: string[] }) => {
      const { dryRun } = cli;
      const message = options.message?.join("\n\n");
      const session = cli.session();
      const merged = await operations.merge(session, { squash: options.squash, message }, cli);
      const { outcome, files } = merged;
      const into = printableLine(merged.into);
      cli.out.answer({ ...merged, dryRun }, () =>
        outcome === "already merged"
          ? `${into} already has all of ${session.branch}.`
          : `${dryRun ? "Would merge" : "Merged"} ${session.branch} into ${into} (${outcome}), changing ${plural(files, "file")}.`,
      );
    });
};

export default merge;
