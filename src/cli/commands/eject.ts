import { plural, printableLine } from "../../core/text.ts";
import { loadAdapter } from "../../harness/adapter.ts";
import { eject } from "../../harness/transfer/eject.ts";
import { type DefineCommand, explain } from "../command.ts";

const ejectCommand: DefineCommand = (command, cli) => {
  explain(command, "Write your profile out as a harness's own files", "omh eject claude --to ~/claude-setup")
    .argument("<harness>")
    .requiredOption("--to <dir>", "a new folder outside the checkout")
    .action((harness: string, options: { to: string }) => {
      const { dryRun } = cli;
      const { notices, ...done } = eject(loadAdapter(harness), cli.repoIfAny(), options.to, dryRun);
      for (const notice of notices) cli.reporter.notice(notice);
      const mark = (path: string) =>
        done.mentionSandbox.includes(path) ? "  (names paths that only a sandbox has)" : "";
      cli.out.answer({ ...done, dryRun }, () =>
        [
          `${dryRun ? "Would write" : "Wrote"} ${plural(done.written.length, "entry", "entries")} to ${done.to}. What is under home/ belongs in your home folder.`,
          ...done.written.map((path) => `  ${path}${mark(path)}`),
        ].map(printableLine),
      );
    });
};

export default ejectCommand;
