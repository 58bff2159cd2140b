import { UsageError } from "../../core/errors.ts";
import { plural, printableLine } from "../../core/text.ts";
import { mergeSession } from "../../work/merge.ts";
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
      if (message?.trim() === "")
        throw new UsageError(
          "the commit message is empty",
          'Give one: omh s merge --squash -m "Fix the parser"',
        );
      const session = cli.session();
      const merged = await mergeSession(session, { dryRun, squash: options.squash, message }, cli.reporter);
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
