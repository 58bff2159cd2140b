import { setTimeout as sleep } from "node:timers/promises";
import { ignored } from "../core/debug.ts";
import { reasonOf } from "../engine/errors.ts";
import type { Daemon } from "../jobs/scheduler/scope.ts";

/** Work that goes on beside the jobs, until the daemon's signal. One that throws is started again. */
export type Duty = (daemon: Daemon) => Promise<void>;

/** A duty that does `work` at once, and again `ms` after each time. A failure is logged when it is news. */
export function every(ms: number, work: (daemon: Daemon) => unknown): Duty {
  return async (daemon) => {
    let lastFailure: string | undefined;
    while (!daemon.signal.aborted) {
      const failure = await Promise.resolve(daemon)
        .then(work)
        .then(() => undefined, reasonOf);
      if (failure && failure !== lastFailure) daemon.log(`error: ${failure}`);
      lastFailure = failure;
      await sleep(ms, undefined, { signal: daemon.signal }).catch(ignored);
    }
  };
}
