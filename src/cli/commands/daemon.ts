import type { Command } from "commander";
import { plural } from "../../core/text.ts";
import { startDaemon, stopDaemon } from "../../daemon/control.ts";
import { logFile, logWarning, readLog } from "../../daemon/log.ts";
import { AlreadyRunning, type DaemonOptions, runDaemon } from "../../daemon/run.ts";
import { refuseIfSupervised } from "../../daemon/systemd.ts";
import { runningDaemon } from "../../jobs/store/daemon.ts";
import type { Store } from "../../jobs/store/database.ts";
import { countJobs, requireJob } from "../../jobs/store/jobs.ts";
import { loadSettings } from "../../profile/profile.ts";
import { labelled } from "../../ui/jobs.ts";
import { age } from "../../ui/words.ts";
import { type DefineCommand, explain } from "../command.ts";
import type { Cli } from "../context.ts";
import {
  count,
  limitOption,
  repoOption,
  reposNamed,
  several,
  storeFor,
  storeToRead,
  time,
} from "../jobs/options.ts";

interface Flags {
  poll?: string;
  workers?: number;
  repo?: string[];
  session?: string;
  root?: string;
  watchIssues?: true;
}

function withFlags(command: Command): Command {
  return command
    .option("--workers <count>", "how many jobs to run at once", count)
    .option("--poll <time>", "how often to ask GitHub for comments", time)
    .addOption(repoOption("serve only this repository; repeatable").argParser(several))
    .option("--session, --root <job>", "run only this job's tree")
    .option("--watch-issues", "answer ask commands on issues too");
}

async function optionsFrom(
  store: Store,
  { poll, workers, repo, root: job, watchIssues }: Flags,
): Promise<DaemonOptions> {
  loadSettings(undefined);
  const repos = repo && (await reposNamed(store, repo));
  const root = job && requireJob(store, job).root_job_id;
  const overrides = {
    ...(poll && { poll }),
    ...(workers && { workers }),
    ...(watchIssues && { watch_issues: true }),
  };
  const args = [
    ...[
      poll && `--poll=${poll}`,
      workers && `--workers=${workers}`,
      root && `--root=${root}`,
      watchIssues && "--watch-issues",
    ],
    ...(repos ?? []).map(({ root: path }) => `--repo=${path}`),
  ].filter((arg) => typeof arg === "string");
  return { overrides, args, root, repos: repos?.map(({ key }) => key) };
}

async function start({ out, dryRun }: Cli, store: Store, args: string[]): Promise<void> {
  if (dryRun)
    return out.answer({ started: false, args }, () => `Would run: omh daemon run ${args.join(" ")}`.trim());
  const { pid, started } = await startDaemon(store, args);
  out.answer({ pid, started }, () =>
    started ? `daemon started with pid ${pid}` : new AlreadyRunning(pid).message,
  );
}

async function status({ out, reporter }: Cli): Promise<void> {
  const store = await storeToRead();
  const daemon = runningDaemon(store);
  const jobs = { running: countJobs(store, "running"), queued: countJobs(store, "queued") };
  const warning = daemon && logWarning(daemon.started_at);
  const { pid, started_at, scope, args } = daemon ?? {};
  out.answer({ running: Boolean(daemon), pid, started_at, scope, args, jobs, log: logFile(), warning }, () =>
    labelled(out, [
      [
        "daemon",
        daemon
          ? `running with pid ${pid} for ${age(daemon.started_at)}, ${plural(daemon.scope.workers, "worker")}`
          : "not running. Start it: omh daemon start",
      ],
      ["flags", args?.join(" ")],
      ["jobs", `${jobs.running} running, ${jobs.queued} queued`],
      ["log", logFile()],
    ]),
  );
  if (warning) reporter.warn(warning);
}

const daemonCommand: DefineCommand = (command, cli) => {
  explain(
    command,
    "Run queued jobs and watch pull requests in the background",
    "omh daemon start --workers 4",
    "omh daemon logs",
  );
  const verb = (name: string, summary: string) =>
    explain(command.command(name), summary, `omh daemon ${name}`);

  withFlags(verb("start", "Start the daemon in the background")).action(async (flags: Flags) => {
    const store = await storeFor(cli);
    await start(cli, store, (await optionsFrom(store, flags)).args);
  });

  withFlags(verb("run", "Run the daemon in the foreground, as systemd does")).action(async (flags: Flags) => {
    const store = await storeFor(cli);
    const options = await optionsFrom(store, flags);
    if (cli.dryRun) return start(cli, store, options.args);
    const { out } = cli;
    await runDaemon(store, options, {
      onReady: () => process.send?.("ready", () => {}),
      onLog: (line) => out.line(line),
    });
    // Its connections to running sandboxes would keep it alive.
    process.exit(0);
  });

  verb("stop", "Stop the daemon. Running jobs go on, and the next daemon adopts them").action(async () => {
    const store = await storeToRead();
    const daemon = cli.dryRun ? runningDaemon(store) : await stopDaemon(store);
    const left = countJobs(store, "running");
    cli.out.answer({ stopped: Boolean(daemon) && !cli.dryRun, pid: daemon?.pid }, () =>
      daemon
        ? `${cli.dryRun ? "would stop" : "stopped"} the daemon with pid ${daemon.pid}`
        : "no daemon is running",
    );
    if (daemon && left > 0)
      cli.reporter.notice(
        `${plural(left, "job")} still running, for the next daemon to adopt. To stop one: omh job cancel <id>`,
      );
  });

  withFlags(
    verb("restart", "Stop the daemon and start it again, with the flags it had unless you give others"),
  ).action(async (flags: Flags) => {
    const store = await storeFor(cli);
    const { args } = await optionsFrom(store, flags);
    refuseIfSupervised(runningDaemon(store));
    const before = cli.dryRun ? runningDaemon(store) : await stopDaemon(store);
    await start(cli, store, args.length > 0 ? args : (before?.args ?? []));
  });

  verb("status", "Say whether the daemon is running").action(() => status(cli));

  verb(
    "manifests",
    "Print the Kubernetes namespace, the least rights that jobs need, and a daemon to run there",
  )
    .option("--image <name>", "the daemon's image, which has omh and git (default: <registry>/daemon)")
    .option("--rights-only", "leave the daemon out, for one that runs outside the cluster")
    .action(async ({ image, rightsOnly }: { image?: string; rightsOnly?: true }) => {
      const { daemonManifests } = await import("../../jobs/kubernetes/daemon-manifests.ts");
      const { stringify } = await import("yaml");
      const { kubernetes } = loadSettings(cli.repoIfAny()).jobs;
      const usual = `${kubernetes.registry ?? "omh"}/daemon`;
      const items = daemonManifests(kubernetes, rightsOnly ? undefined : (image ?? usual));
      cli.out.answer({ apiVersion: "v1", kind: "List", items }, () =>
        items
          .map((item) => stringify(item, { aliasDuplicateObjects: false }))
          .join("---\n")
          .trimEnd(),
      );
    });

  verb("logs", "Show the end of the daemon's log")
    .addOption(limitOption(100))
    .action(({ limit }: { limit: number }) => {
      const lines = readLog().slice(-limit);
      cli.out.answer({ lines }, () => (lines.length > 0 ? lines : "The daemon has logged nothing."));
    });
};

export default daemonCommand;
