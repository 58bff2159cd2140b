import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { OmhError } from "../core/errors.ts";
import { shellCommand } from "../core/text.ts";
import { startInBackground } from "../home/background.ts";
import { isLive } from "../jobs/owner.ts";
import { type DaemonRecord, runningDaemon } from "../jobs/store/daemon.ts";
import type { Store } from "../jobs/store/database.ts";
import { countJobs } from "../jobs/store/jobs.ts";
import { logFile, logWarning } from "./log.ts";
import { faultOfService, type InstalledService, installedService } from "./service/installed.ts";
import { ensureSecretsFile } from "./service/variables.ts";
import { refuseIfSupervised } from "./supervised.ts";

const PATIENCE_MS = 15_000;

export interface Started {
  /** False in a dry run, which has no `pid`, and if another daemon holds the home already. */
  started: boolean;
  pid?: number;
  args?: string[];
  /** The name of the installed service. */
  service?: string | undefined;
}

function requireStartable(service: InstalledService, args: string[]): void {
  const fault = faultOfService(service);
  if (fault) throw new OmhError("program_missing", fault, { remedy: "Install it again: omh daemon install" });
  if (args.length === 0 || shellCommand(args) === shellCommand(service.args)) return;
  throw new OmhError("wrong_state", "the daemon is installed as a service, which has flags of its own", {
    remedy: `Change them: ${shellCommand(["omh", "daemon", "install", ...args])}`,
  });
}

async function startService(store: Store, service: InstalledService): Promise<Started> {
  ensureSecretsFile();
  await service.start();
  for (const deadline = performance.now() + PATIENCE_MS; performance.now() < deadline; await sleep(50)) {
    const daemon = runningDaemon(store);
    if (daemon) return { pid: daemon.pid, started: daemon.service === service.name, service: service.name };
  }
  throw new OmhError("program_failed", `the daemon did not come up under ${service.manager}`, {
    remedy: `See why: ${service.outputCommand}`,
  });
}

/** Returns once the daemon holds the home. */
export async function startDaemon(store: Store, args: string[], dryRun = false): Promise<Started> {
  const service = installedService();
  if (service) requireStartable(service, args);
  if (dryRun) return { started: false, args: service?.args ?? args, service: service?.name };
  const before = runningDaemon(store);
  if (before) return { pid: before.pid, started: false };
  if (service) return startService(store, service);
  const child = await startInBackground(["daemon", "run", ...args], "/", true);
  child.ref();
  await Promise.race([once(child, "message"), once(child, "exit")]);
  if (child.connected) child.disconnect();
  child.unref();
  const daemon = runningDaemon(store);
  if (daemon) return { pid: daemon.pid, started: daemon.pid === child.pid };
  throw new OmhError("program_failed", "the daemon stopped as soon as it had started", {
    remedy: "See why: omh daemon run",
  });
}

/** Returns the daemon that it stopped, if one was running. Its jobs' sandboxes run on. */
export async function stopDaemon(store: Store, dryRun = false): Promise<DaemonRecord | undefined> {
  const daemon = runningDaemon(store);
  if (dryRun) return daemon;
  // Even with no daemon, since the manager may be about to start one again.
  await installedService()?.stop();
  if (!daemon || !isLive(daemon.owner)) return daemon;
  process.kill(daemon.pid, "SIGTERM");
  const deadline = performance.now() + PATIENCE_MS;
  while (isLive(daemon.owner)) {
    // Being killed is something that it is built to survive.
    if (performance.now() > deadline) process.kill(daemon.pid, "SIGKILL");
    await sleep(20);
  }
  return daemon;
}

/** With no `args`, the new daemon gets those of the old. */
export async function restartDaemon(store: Store, args: string[], dryRun: boolean): Promise<Started> {
  refuseIfSupervised(runningDaemon(store));
  const service = installedService();
  if (service) requireStartable(service, args);
  const before = await stopDaemon(store, dryRun);
  return startDaemon(store, args.length > 0 ? args : ((service ?? before)?.args ?? []), dryRun);
}

function warningOf(
  daemon: DaemonRecord | undefined,
  service: InstalledService | undefined,
): string | undefined {
  const fault = service && faultOfService(service);
  if (fault) return `${fault}. Install it again: omh daemon install`;
  if (daemon && service && daemon.service !== service.name)
    return `${service.manager} did not start this daemon, and will not restart it. Hand it over: omh daemon restart`;
  return daemon && logWarning(daemon.started_at, service?.outputCommand);
}

export function daemonStatus(store: Store) {
  const daemon = runningDaemon(store);
  const { pid, started_at, scope, args } = daemon ?? {};
  const jobs = { running: countJobs(store, "running"), queued: countJobs(store, "queued") };
  const installed = installedService();
  const service = installed && { manager: installed.manager, name: installed.name, file: installed.file };
  const warning = warningOf(daemon, installed);
  return { running: Boolean(daemon), pid, started_at, scope, args, jobs, service, log: logFile(), warning };
}
