import { agreeing } from "../../core/reporter.ts";
import { runDemo } from "../../demo/demo.ts";
import { setUp } from "../../init/setup.ts";
import { demoStage } from "../../ui/demo.ts";
import { type DefineCommand, explain } from "../command.ts";

const demo: DefineCommand = (command, cli) => {
  explain(command, "Watch Claude Code work in a sandbox, with a scripted model and no key", "omh demo")
    .option("-y, --yes", "install and start what is missing without asking")
    .action(async ({ yes }: { yes?: true }) => {
      await setUp(cli.dryRun, yes ? agreeing(cli.reporter) : cli.reporter);
      if (cli.dryRun) return cli.out.line("The demo would run in a throwaway repository.");
      await runDemo(demoStage(cli.out), cli.reporter);
    });
};

export default demo;
