import { once } from "node:events";
import { setFlagsFromString } from "node:v8";
import { context, dateNow } from "../core/context.ts";
import { OmhError } from "../core/errors.ts";
import { reasonOf } from "../engine/errors.ts";
import { thisProcess } from "../jobs/owner.ts";
import { Dispatcher } from "../jobs/scheduler/dispatcher.ts";
import type { Daemon } from "../jobs/scheduler/scope.ts";
import { runningDaemon, saveDaemon } from "../jobs/store/daemon.ts";
import type { Store } from "../jobs/store/database.ts";
import { eventsAfter, lastEventId } from "../jobs/store/events.ts";
import { loadSettings } from "../profile/profile.ts";
import { DUTIES } from "./duties.ts";
import { every } from "./duty.ts";
import { writeLog } from "./log.ts";
import type { DaemonOptions } from "./options.ts";
import { SERVICE_VARIABLE } from "./service/variables.ts";
import { systemdRestart } from "./supervised.ts";

const RESTART_DUTY_MS = 5000;

export class AlreadyRunning extends OmhError {
  constructor(readonly pid: number) {
    super("wrong_state", `daemon already running with pid ${pid}`, {
      remedy: "To replace it: omh daemon restart",
    });
  }
}

function logEvents({ store, log }: Daemon): () => void {
  let last = lastEventId(store);
  return () => {
    for (const { id, job, kind, message } of eventsAfter(store, last, -1)) {
      if (kind !== "dispatch_held_back") log([job, `${kind}:`, message].filter(Boolean).join(" "));
      last = id;
    }
  };
}

/** Serves this home until SIGTERM or SIGINT. Whatever is running then is adopted by the next daemon. */
export async function runDaemon(
  store: Store,
  options: DaemonOptions,
  hooks: { onReady(): void; onLog(line: string): void },
): Promise<void> {
  // Under load the young generation would grow by 32 MB, and hold on to as much again in dead buffers and TLS state.
  setFlagsFromString("--semi-space-growth-factor=1");
  const { overrides, args, repos, root } = options;
  const stopping = new AbortController();
  const read = () => {
    const settings = { ...loadSettings(undefined).daemon, ...overrides };
    return { settings, scope: { workers: settings.workers, repos, root } };
  };
  const daemon: Daemon = {
    store,
    ...read(),
    signal: stopping.signal,
    log: (text) => hooks.onLog(writeLog(text)),
  };
  const onError = (error: unknown) => daemon.log(`error: ${reasonOf(error)}`);
  const dispatcher = new Dispatcher(store, daemon.scope, onError);
  const identity = {
    owner: thisProcess(),
    pid: process.pid,
    started_at: dateNow(),
    args,
    restart: systemdRestart(),
    service: context().env[SERVICE_VARIABLE],
  };

  process.on("SIGHUP", () => {
    try {
      dispatcher.scope = Object.assign(daemon, read()).scope;
      saveDaemon(store, { ...identity, scope: daemon.scope });
      daemon.log(`reloaded: ${JSON.stringify(daemon.settings)}`);
    } catch (error) {
      daemon.log(`the settings stay as they were: ${reasonOf(error)}`);
    }
  });
  for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => stopping.abort());
  const stopped = once(stopping.signal, "abort");
  store.transaction(() => {
    const other = runningDaemon(store);
    if (other) throw new AlreadyRunning(other.pid);
    saveDaemon(store, { ...identity, scope: daemon.scope });
  });
  // A stream that breaks under one job must not take the others' daemon with it.
  process.on("uncaughtException", onError);
  daemon.log(`started with pid ${process.pid}: ${JSON.stringify(daemon.settings)}`);
  hooks.onReady();

  const flush = logEvents(daemon);
  const stopLogging = store.listen(flush);
  for (const duty of DUTIES) void every(RESTART_DUTY_MS, duty)(daemon);
  await Promise.race([dispatcher.start(), stopped]);
  await stopped;
  dispatcher.stop();
  stopLogging();
  flush();
  daemon.log("stopped");
}
