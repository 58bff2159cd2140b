import { existsSync } from "node:fs";
import type { Command } from "commander";
import { plural, printableLine } from "../../core/text.ts";
import { daemonStatus, restartDaemon, type Started, startDaemon, stopDaemon } from "../../daemon/control.ts";
import { readLog } from "../../daemon/log.ts";
import type { ManifestOptions } from "../../daemon/manifests.ts";
import { type DaemonRequest, daemonOptions } from "../../daemon/options.ts";
import { AlreadyRunning, runDaemon } from "../../daemon/run.ts";
import { checkoutWithKey, isCheckoutKey } from "../../home/checkouts.ts";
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

type Flags = Omit<DaemonRequest, "repos"> & { repo?: string[] };

function withFlags(command: Command): Command {
  return command
    .option("--workers <count>", "how many jobs to run at once", count)
    .option("--poll <time>", "how often to ask GitHub for comments", time)
    .addOption(repoOption("serve only this repository; repeatable").argParser(several))
    .option("--session, --root <job>", "run only this job's tree")
    .option("--watch-issues", "answer ask commands on issues too");
}

async function parse(cli: Cli, { repo, ...flags }: Flags) {
  const store = await storeFor(cli);
  const named = (word: string) =>
    isCheckoutKey(word) && !existsSync(word) ? [checkoutWithKey(word)] : reposNamed(store, [word]);
  const repos = repo && (await Promise.all(repo.map(named))).flat();
  return { store, options: daemonOptions(store, { ...flags, repos }) };
}

function printStart({ out }: Cli, outcome: Started): void {
  const { started, pid, args = [], service } = outcome;
  out.answer(outcome, () => {
    if (pid === undefined && service) return `Would start the service ${service}`;
    if (pid === undefined) return ["Would run: omh daemon run", ...args].join(" ");
    return started ? `daemon started with pid ${pid}` : new AlreadyRunning(pid).message;
  });
}

function printStatus({ out, reporter }: Cli, status: ReturnType<typeof daemonStatus>): void {
  const { pid, started_at, scope, args, jobs, service, log, warning } = status;
  out.answer(status, () =>
    labelled(out, [
      [
        "daemon",
        started_at && scope
          ? `running with pid ${pid} for ${age(started_at)}, ${plural(scope.workers, "worker")}`
          : "not running. Start it: omh daemon start",
      ],
      ["flags", args?.join(" ")],
      ["service", service && `${service.manager}, ${service.file}`],
      ["jobs", `${jobs.running} running, ${jobs.queued} queued`],
      ["log", log],
    ]),
  );
  if (warning) reporter.warn(warning);
}

const daemonCommand: DefineCommand = (command, cli) => {
  explain(
    command,
    "Run queued jobs and watch pull requests in the background",
    "omh daemon start --workers 4",
    "omh daemon install",
    "omh daemon logs",
  );
  const verb = (name: string, summary: string) =>
    explain(command.command(name), summary, `omh daemon ${name}`);

  withFlags(verb("start", "Start the daemon in the background")).action(async (flags: Flags) => {
    const { store, options } = await parse(cli, flags);
    printStart(cli, await startDaemon(store, options.args, cli.dryRun));
  });

  withFlags(verb("run", "Run the daemon in the foreground, as a service does")).action(
    async (flags: Flags) => {
      const { store, options } = await parse(cli, flags);
      if (cli.dryRun) return printStart(cli, { started: false, args: options.args });
      const { out } = cli;
      await runDaemon(store, options, {
        onReady: () => process.send?.("ready", () => {}),
        onLog: (line) => out.line(line),
      });
      // Its connections to running sandboxes would keep it alive.
      process.exit(0);
    },
  );

  verb("stop", "Stop the daemon. Running jobs go on, and the next daemon adopts them").action(async () => {
    const store = await storeToRead();
    const daemon = await stopDaemon(store, cli.dryRun);
    const left = daemonStatus(store).jobs.running;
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
    const { store, options } = await parse(cli, flags);
    printStart(cli, await restartDaemon(store, options.args, cli.dryRun));
  });

  withFlags(
    verb("install", "Have systemd or launchd run the daemon, now and after each login or boot"),
  ).action(async (flags: Flags) => {
    const { installService } = await import("../../daemon/service/install.ts");
    const { store, options } = await parse(cli, flags);
    const outcome = await installService(store, options.args, { dryRun: cli.dryRun }, cli.reporter);
    const { installed, manager, file, text, pid } = outcome;
    cli.out.answer(outcome, () =>
      installed
        ? [`wrote ${printableLine(file)}`, `daemon started under ${manager} with pid ${pid}`]
        : [`Would write ${printableLine(file)}, and start it:`, "", text.trimEnd()],
    );
  });

  verb("uninstall", "Stop the daemon's service and remove it. Running jobs go on").action(async () => {
    const { uninstallService } = await import("../../daemon/service/install.ts");
    const file = (await uninstallService({ dryRun: cli.dryRun }))?.file;
    cli.out.answer({ removed: Boolean(file) && !cli.dryRun, file }, () =>
      file
        ? `${cli.dryRun ? "would stop the service and remove" : "stopped the service and removed"} ${printableLine(file)}`
        : "omh has installed no service for this home",
    );
  });

  verb("status", "Say whether the daemon is running").action(async () =>
    printStatus(cli, daemonStatus(await storeToRead())),
  );

  verb(
    "manifests",
    "Print the Kubernetes namespace, the least rights that jobs need, and a daemon to run there",
  )
    .option("--image <name>", "the daemon's image, which has omh and git (default: <registry>/daemon)")
    .option("--rights-only", "leave the daemon out, for one that runs outside the cluster")
    .action(async (options: ManifestOptions) => {
      const { manifestsFor } = await import("../../daemon/manifests.ts");
      const { stringify } = await import("yaml");
      const items = manifestsFor(cli.repoIfAny(), options);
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
