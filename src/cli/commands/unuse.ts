import { requireCapability } from "../../profile/selection.ts";
import { unuseEntries } from "../../profile/use.ts";
import { catalogueOf } from "../../session/catalogue.ts";
import { type DefineCommand, explain } from "../command.ts";
import { CAPABILITY_HELP, printChanges } from "../settings.ts";

const unuse: DefineCommand = (command, cli) => {
  explain(command, "Leave catalogue entries out of this repository's sessions", "omh unuse mcp linear")
    .argument("<capability>", CAPABILITY_HELP)
    .argument("<names...>")
    .action(async (word: string, names: string[]) => {
      const [repo, capability] = [cli.repo(), requireCapability(word)];
      printChanges(cli, [await unuseEntries(repo, capability, names, cli.dryRun, catalogueOf(repo))]);
    });
};

export default unuse;
