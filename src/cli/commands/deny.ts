import { denyHosts } from "../../gateway/list.ts";
import { type DefineCommand, explain } from "../command.ts";
import { printRelisting } from "../relisting.ts";

const deny: DefineCommand = (command, cli) => {
  explain(command, "Take a host off this checkout's list, and cut its connections", "omh deny github.com")
    .argument("<hosts...>", "entries of allow_hosts")
    .action(async (hosts: string[]) => {
      const result = await denyHosts(cli.repo(), hosts, cli.dryRun);
      printRelisting(cli, result, ["denied", "deny"], "not in allow_hosts, so nothing changed");
    });
};

export default deny;
