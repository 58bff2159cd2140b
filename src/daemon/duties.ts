import { collectLeftovers } from "../cleanup/collector.ts";
import { RETRY_MS, reclaimPass } from "../jobs/reclaim/pass.ts";
import { expire } from "../jobs/scheduler/expiry.ts";
import { endLostTasks } from "../jobs/stranded.ts";
import { type Duty, every } from "./duty.ts";

/** All that the daemon does besides running jobs. */
export const DUTIES: Duty[] = [
  every(10_000, ({ store }) => expire(store)),
  every(3_600_000, collectLeftovers),
  every(3_600_000, ({ store }) => endLostTasks(store)),
  every(RETRY_MS, ({ store, scope, signal, log }) => reclaimPass(store, { repos: scope.repos, signal, log })),
  async (daemon) => (await import("../pulls/serve.ts")).servePulls(daemon),
];
