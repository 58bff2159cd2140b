import { UsageError } from "../../core/errors.ts";
import { requireCapability } from "../../profile/selection.ts";
import { useAll, useEntries } from "../../profile/use.ts";
import { catalogueOf } from "../../session/catalogue.ts";
import { type DefineCommand, explain } from "../command.ts";
import { CAPABILITY_HELP, printChanges } from "../settings.ts";

const use: DefineCommand = (command, cli) => {
  explain(
    command,
    "Select catalogue entries for this repository",
    "omh use skills review",
    "omh use hooks tdd-guard",
    "omh use --all",
  )
    .argument("[capability]", CAPABILITY_HELP)
    .argument("[names...]")
    .option("--all", "select the whole catalogue, and whatever you add to it later")
    .action(async (capability: string | undefined, names: string[], { all }: { all?: true }) => {
      if (all && !capability) {
        const changes = await useAll(cli.repo(), cli.dryRun);
        const notable = changes.filter(({ changed, outranked }) => changed || outranked.length > 0);
        return printChanges(cli, notable, "The whole catalogue is already selected.");
      }
      if (all || !capability || names.length === 0) {
        throw new UsageError(
          "use takes a capability and a name, or --all",
          "For example: omh use skills review",
        );
      }
      const [repo, kind] = [cli.repo(), requireCapability(capability)];
      printChanges(cli, [await useEntries(repo, kind, names, cli.dryRun, catalogueOf(repo))]);
    });
};

export default use;
