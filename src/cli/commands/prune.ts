import { Option } from "commander";
import { collectAfterLaunch } from "../../cleanup/collector.ts";
import { prune, UNSAFE } from "../../cleanup/prune.ts";
import { reapIdle } from "../../cleanup/reaper.ts";
import { UsageError } from "../../core/errors.ts";
import { printableLine } from "../../core/text.ts";
import { itemLines, pruneLines } from "../../ui/prune.ts";
import { table } from "../../ui/table.ts";
import { type DefineCommand, explain } from "../command.ts";
import type { Cli } from "../context.ts";

async function stopIdle({ out, dryRun }: Cli): Promise<void> {
  const sessions = await reapIdle(dryRun);
  const rows = sessions.map(({ container, outcome, reason }) => [container, outcome, printableLine(reason)]);
  out.answer({ sessions }, () => (rows.length > 0 ? table(rows) : "No sandbox is running."));
  if (sessions.some(({ outcome }) => outcome === "could not be asked")) process.exitCode = 1;
}

async function removeUnneeded({ out, reporter, dryRun }: Cli, unsafe: boolean): Promise<void> {
  const { items, advice, isComplete } = await prune({ unsafe, dryRun, list: itemLines }, reporter);
  out.answer({ items }, () => pruneLines(out, items));
  if (advice) reporter.notice(advice);
  if (!isComplete) process.exitCode = 1;
}

const pruneCommand: DefineCommand = (command, cli) => {
  explain(
    command,
    "Remove what no session or checkout needs any more",
    "omh --dry-run prune",
    "omh prune",
    "omh prune --idle",
  )
    .option("--idle", "only stop the sandboxes that have been idle for longer than idle_timeout")
    .option(UNSAFE, "also offer to remove what holds work, or is unattributed or unreadable")
    .addOption(new Option("--routine").hideHelp())
    .action(
      ({ idle, routine, dangerouslyIncludeUnsafe: unsafe = false }: Record<string, boolean | undefined>) => {
        if (routine && !cli.dryRun) return collectAfterLaunch();
        if (idle && unsafe)
          throw new UsageError(`--idle removes nothing, so ${UNSAFE} cannot go with it`, "Leave one out.");
        return idle ? stopIdle(cli) : removeUnneeded(cli, unsafe);
      },
    );
};

export default pruneCommand;
