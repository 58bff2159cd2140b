import { existsSync } from "node:fs";
import type { Command } from "commander";
import { UsageError } from "../core/errors.ts";
import { printableLine } from "../core/text.ts";
import { loadAdapter } from "../harness/adapter.ts";
import { adapterNames } from "../harness/names.ts";
import { importKind } from "../harness/transfer/import.ts";
import { loadCatalogue } from "../profile/catalogue.ts";
import { loadSettings } from "../profile/profile.ts";
import { addServer, removeServer, type ServerWords, summaryOf } from "../profile/servers.ts";
import { didYouMean } from "../profile/suggest.ts";
import { importLines } from "../ui/import.ts";
import { table } from "../ui/table.ts";
import { collect, explain } from "./command.ts";
import type { Cli } from "./context.ts";

function list(cli: Cli): void {
  const { mcp, features } = loadCatalogue(undefined);
  const servers = [...mcp, ...features.flatMap((feature) => feature.mcp)].map((server) => {
    const { name, origin, transport } = server;
    return { name, origin, transport, ...summaryOf(server) };
  });
  const rows = servers.map(({ name, origin, runs, given }) => [
    name,
    cli.out.paint("dim", origin === "yours" ? origin : "omh's"),
    printableLine(runs) + cli.out.paint("dim", given.length > 0 ? `  (with ${given.join(", ")})` : ""),
  ]);
  cli.out.answer({ servers }, () => table(rows));
}

export async function removeAndPrint(cli: Cli, name: string): Promise<void> {
  await removeServer(name, cli.dryRun);
  const done = cli.dryRun ? "Would remove" : "Removed";
  cli.out.answer({ removed: name, dryRun: cli.dryRun }, () => `${done} mcp/${printableLine(name)}`);
  if (Object.hasOwn(loadSettings(cli.repoIfAny()).mcp, name)) {
    cli.reporter.warn(`[mcp.${name}.env] still names it, which stops a launch. See where: omh why mcp`);
  }
}

/** `omh config mcp`. */
export function defineMcp(command: Command, cli: Cli): void {
  explain(command, "List or change your MCP servers", "omh config mcp ls").action(() => list(cli));

  explain(
    command.command("ls").alias("list"),
    "List them, without their secrets",
    "omh config mcp ls",
  ).action(() => list(cli));

  explain(
    command.command("add"),
    "Add a server that runs in the sandbox, or a remote one",
    "omh config mcp add docs --env LEVEL=info -- npx -y docs-server",
    `omh config mcp add tracker https://mcp.example.com/mcp --header 'Authorization: Bearer \${TRACKER_TOKEN}'`,
  )
    .argument("<name>")
    .argument("<command...>", "a URL, or after -- a command and its arguments")
    .option("--env <NAME=value>", "a variable for the command; repeatable", collect)
    .option("--header <Name: value>", "a header for the URL; repeatable", collect)
    .option("--sse", "the URL speaks the older SSE transport")
    .action(async (name: string, words: string[], options: Omit<ServerWords, "words">) => {
      await addServer(name, { words, ...options }, cli.dryRun);
      cli.out.answer(
        { added: name, dryRun: cli.dryRun },
        () => `${cli.dryRun ? "Would add" : "Added"} mcp/${name}`,
      );
    });

  explain(command.command("rm"), "Remove a server", "omh config mcp rm docs")
    .argument("<name>")
    .action((name: string) => removeAndPrint(cli, name));

  explain(
    command.command("import"),
    "Copy in the servers of a harness or a JSON file, never overwriting yours",
    "omh config mcp import codex",
    "omh config mcp import .mcp.json",
  )
    .argument("<source>", "a harness, or a file with an mcpServers object")
    .action(async (source: string) => {
      // mcpServers is Claude Code's format, and most other tools have taken it up.
      const [harness, from] = adapterNames().includes(source) ? [source] : ["claude", source];
      if (from && !existsSync(from)) {
        throw new UsageError(
          `${from} is neither a harness nor a file`,
          `${didYouMean(from, adapterNames())}For example: omh config mcp import .mcp.json`,
        );
      }
      const outcomes = await importKind("mcp", { adapter: loadAdapter(harness), dryRun: cli.dryRun }, from);
      cli.out.answer({ outcomes, dryRun: cli.dryRun }, () => importLines(cli.out, outcomes, cli.dryRun));
    });
}
