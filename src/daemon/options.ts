import type { Repo } from "../core/session.ts";
import type { Scope } from "../jobs/scheduler/scope.ts";
import type { Store } from "../jobs/store/database.ts";
import { requireJob } from "../jobs/store/jobs.ts";
import { loadSettings } from "../profile/profile.ts";
import type { Settings } from "../profile/settings-schema.ts";

export interface DaemonRequest {
  poll?: string;
  workers?: number;
  repos?: Repo[];
  /** Any job of the one tree to run. */
  root?: string;
  watchIssues?: true;
}

export interface DaemonOptions extends Omit<Scope, "workers"> {
  overrides: Partial<Settings["daemon"]>;
  /** The same as flags, for a restart. */
  args: string[];
}

export function daemonOptions(store: Store, request: DaemonRequest): DaemonOptions {
  const { poll, workers, repos, watchIssues } = request;
  // A daemon in the background would have nobody to tell of settings that it cannot read.
  loadSettings(undefined);
  const root = request.root && requireJob(store, request.root).root_job_id;
  const overrides = {
    ...(poll && { poll }),
    ...(workers && { workers }),
    ...(watchIssues && { watch_issues: true }),
  };
  const args = [
    ...[poll && `--poll=${poll}`, workers && `--workers=${workers}`, root && `--root=${root}`],
    watchIssues && "--watch-issues",
    // A service outlasts a checkout's path.
    ...(repos ?? []).map(({ key }) => `--repo=${key}`),
  ].filter((arg) => typeof arg === "string");
  return { overrides, args, root, repos: repos?.map(({ key }) => key) };
}
