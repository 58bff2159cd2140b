import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { OmhError } from "../core/errors.ts";
import { startInBackground } from "../home/background.ts";
import { isLive } from "../jobs/owner.ts";
import { type DaemonRecord, runningDaemon } from "../jobs/store/daemon.ts";
import type { Store } from "../jobs/store/database.ts";
import { countJobs } from "../jobs/store/jobs.ts";
import { logFile, logWarning } from "./log.ts";
import { refuseIfSupervised } from "./systemd.ts";

const PATIENCE_MS = 15_000;

export interface Started {
  /** False in a dry run, which has no `pid`, and if another daemon holds the home already. */
  started: boolean;
  pid?: number;
  args?: string[];
}

/** Returns once the daemon holds the home. */
export async function startDaemon(store: Store, args: string[], dryRun = false): Promise<Started> {
  if (dryRun) return { started: false, args };
  const before = runningDaemon(store);
  if (before) return { pid: before.pid, started: false };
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
  if (!daemon || dryRun) return daemon;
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
  const before = await stopDaemon(store, dryRun);
  return startDaemon(store, args.length > 0 ? args : (before?.args ?? []), dryRun);
}

export function daemonStatus(store: Store) {
  const daemon = runningDaemon(store);
  const { pid, started_at, scope, args } = daemon ?? {};
  const jobs = { running: countJobs(store, "running"), queued: countJobs(store, "queued") };
  const warning = daemon && logWarning(daemon.started_at);
  return { running: Boolean(daemon), pid, started_at, scope, args, jobs, log: logFile(), warning };
}
