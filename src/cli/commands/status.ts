import { plural } from "../../core/text.ts";
import { logWarning } from "../../daemon/log.ts";
import { readStatus } from "../../jobs/status.ts";
import { repoNamed } from "../../jobs/store/repos.ts";
import { jobLines, labelled, taskLines } from "../../ui/jobs.ts";
import { type DefineCommand, explain } from "../command.ts";
import { repoOption, storeToRead } from "../jobs/options.ts";

const statusCommand: DefineCommand = (command, cli) => {
  explain(
    command,
    "Sum up the daemon, the agents and their unfinished work",
    "omh status",
    "omh status --json",
  )
    .addOption(repoOption())
    .action(async ({ repo: word }) => {
      const { out } = cli;
      const store = await storeToRead();
      const status = readStatus(store, await repoNamed(store, word));
      const { daemon, agents, jobs, unfinished, tasks, locks, worktrees } = status;
      const warnings = [daemon && logWarning(daemon.started_at)].filter(
        (warning) => typeof warning === "string",
      );
      const counted = (counts: Record<string, number>) =>
        Object.entries(counts)
          .flatMap(([state, count]) => (count > 0 ? `${count} ${state}` : []))
          .join(", ");
      out.answer({ ...status, warnings }, () => [
        ...labelled(out, [
          [
            "daemon",
            daemon
              ? `running with pid ${daemon.pid}, ${plural(daemon.scope.workers, "worker")}`
              : "not running",
          ],
          ["agents", agents.join(", ") || "none. Register one: omh agent start ada --runtime claude"],
          ["jobs", counted(jobs) || "none"],
          ["locks", locks.length],
          ["worktrees", counted(worktrees)],
        ]),
        ...(unfinished.length > 0 ? ["", ...jobLines(out, unfinished)] : []),
        ...(tasks.length > 0 ? ["", ...taskLines(out, tasks)] : []),
      ]);
      for (const warning of warnings) cli.reporter.warn(warning);
    });
};

export default statusCommand;
