import { agreeing } from "../../core/reporter.ts";
import { setUp } from "../../init/setup.ts";
import { table } from "../../ui/table.ts";
import { type DefineCommand, explain } from "../command.ts";

const setup: DefineCommand = (command, cli) => {
  explain(command, "Find a container engine and make the base image", "omh setup", "omh setup --yes")
    .option("-y, --yes", "install and start what is missing without asking")
    .action(async ({ yes }: { yes?: true }) => {
      const result = await setUp(cli.dryRun, yes ? agreeing(cli.reporter) : cli.reporter);
      const { description, url, source } = result.engine;
      cli.out.answer(result, () => [
        ...table([
          ["engine", `${description} at ${url} (${source})`],
          ["base image", result.baseImage ?? "would be made"],
        ]),
        ...(cli.dryRun ? [] : ["Ready. In one of your repositories, run: omh claude"]),
      ]);
    });
};

export default setup;
