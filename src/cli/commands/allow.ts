import * as operations from "../../operations/sessions.ts";
import { type DefineCommand, explain } from "../command.ts";
import { printRelisting } from "../relisting.ts";

const allow: DefineCommand = (command, cli) => {
  explain(
    command,
    "Let this checkout's sandboxes reach a host, at once",
    "omh allow github.com",
    "omh allow '*.example.com' db.example.com:5432",
    "omh allow localhost:5432",
  )
    .argument("<hosts...>", "names, *.domain or IP addresses; with no :port, 80 and 443")
    .action(async (hosts: string[]) => {
      printRelisting(
        cli,
        await operations.allow(cli.repo(), hosts, cli),
        ["allowed", "allow"],
        "already allowed",
      );
    });
};

export default allow;
