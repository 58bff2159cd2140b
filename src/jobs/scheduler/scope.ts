import type { JobSettings } from "../../profile/job-settings.ts";
import type { Store } from "../store/database.ts";
import { namedRepos } from "../store/repos.ts";
import type { Job } from "../types.ts";

/** Which jobs a process runs, and how many at once. */
export interface Scope {
  workers: number;
  /** Repositories' keys. Without any, all that are not disabled. */
  repos?: string[];
  /** The root of the one tree to run. */
  root?: string;
}

/** What the daemon lends to its duties. `settings` and `scope` change on SIGHUP, so read them when they are needed. */
export interface Daemon {
  store: Store;
  /** `[daemon]`, with the command line's flags on top. */
  settings: JobSettings["daemon"];
  scope: Scope;
  /** Aborted when the daemon is to stop. */
  signal: AbortSignal;
  log(text: string): void;
}

export function selector(store: Store, { repos, root }: Scope): (job: Job) => boolean {
  const disabled = namedRepos(store).flatMap(({ repo, enabled }) => (enabled ? [] : repo.key));
  return ({ repo, root_job_id }) =>
    (!repos || repos.includes(repo.key)) && (root ? root_job_id === root : !disabled.includes(repo.key));
}
