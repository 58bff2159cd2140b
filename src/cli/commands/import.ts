import { resolve } from "node:path";
import { OmhError, UsageError } from "../../core/errors.ts";
import { printableLine } from "../../core/text.ts";
import { loadAdapter } from "../../harness/adapter.ts";
import { adapterNames } from "../../harness/names.ts";
import { importKind, importSetup } from "../../harness/transfer/import.ts";
import { tally } from "../../harness/transfer/offer.ts";
import { KINDS, type Outcome } from "../../harness/transfer/outcome.ts";
import { statSource } from "../../profile/source.ts";
import { table } from "../../ui/table.ts";
import { type DefineCommand, explain } from "../command.ts";
import type { Cli } from "../context.ts";

const STYLES = { added: "green", present: "dim", skipped: "yellow" } as const;

function print({ out, dryRun }: Cli, outcomes: Outcome[]): void {
  const rows = outcomes.map(({ status, harness, kind, name, note = "" }) => [
    out.paint(STYLES[status], status === "added" && dryRun ? "would add" : status),
    ...[harness, `${kind}/${name}`, note].map(printableLine),
  ]);
  const nothing = outcomes.length > 0 ? "Nothing new to import." : "Found nothing to import.";
  const total = tally(outcomes) ? `${dryRun ? "Would import" : "Imported"} ${tally(outcomes)}.` : nothing;
  out.answer({ outcomes, dryRun }, () => [...table(rows), total]);
}

async function importSetups(cli: Cli, harnesses: string[], from: string | undefined): Promise<void> {
  const home = from && resolve(from);
  if (home && !statSource(home)?.isDirectory()) {
    throw new OmhError(`${from} is not a folder`, {
      remedy: "Name a copy of a home folder, or say what the file holds: omh import mcp claude --from <file>",
    });
  }
  const done = [];
  for (const adapter of harnesses.map(loadAdapter))
    done.push(await importSetup({ adapter, home, dryRun: cli.dryRun }));
  print(
    cli,
    done.flatMap(({ outcomes }) => outcomes),
  );
  const [first, ...more] = done.flatMap(({ unread }) => unread);
  for (const { message } of more) cli.reporter.warn(message);
  if (first) throw first;
}

const importCommand: DefineCommand = (command, cli) => {
  explain(
    command,
    "Copy a harness's setup into your catalogue, overwriting nothing",
    "omh import",
    "omh import claude",
    "omh import skills codex",
    "omh import mcp claude --from .mcp.json",
  )
    .argument("[capability]", `${KINDS.join(", ")}; by default, all`)
    .argument("[harness]", "by default, every one")
    .option("--from <path>", "the capability's file or folder; with no capability, a copy of a home folder")
    .action(async (first: string | undefined, harness: string | undefined, { from }: { from?: string }) => {
      const kind = KINDS.find((one) => one === first);
      if (!kind && harness === undefined) return importSetups(cli, first ? [first] : adapterNames(), from);
      if (!kind)
        throw new UsageError(`there is no capability called ${first}`, `Choose one of ${KINDS.join(", ")}.`);
      if (!harness)
        throw new UsageError(`say whose ${kind} to import`, `For example: omh import ${kind} claude`);
      print(
        cli,
        await importKind(
          kind,
          { adapter: loadAdapter(harness), repo: cli.repoIfAny(), dryRun: cli.dryRun },
          from,
        ),
      );
    });
};

export default importCommand;
