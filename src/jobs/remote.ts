import { OmhError } from "../core/errors.ts";
import { silentReporter } from "../core/reporter.ts";
import type { Repo } from "../core/session.ts";
import { isAncestor, type Revision } from "../git/refs.ts";
import { resolveStart } from "../git/start.ts";
import { fetchTarget } from "../git/sync-target.ts";
import type { Store } from "./store/database.ts";
import { eventsOf } from "./store/events.ts";
import { listJobs } from "./store/jobs.ts";
import { holds } from "./stranded.ts";
import type { Job, Pull } from "./types.ts";

/** A branch of the main remote as it is now, under a name such as `origin/main`. With no `branch`, its trunk. */
export async function fetchBranch(repo: Repo, branch?: string): Promise<Revision> {
  const { remote } = (await resolveStart(repo, { dryRun: true })).config;
  const name = `${remote}/${branch ?? (await fetchTarget(repo, undefined, true, silentReporter)).label}`;
  // A person who syncs can do with a stale copy and a warning. A job cannot.
  const warn = (evidence: string) => {
    throw new OmhError(`${name} could not be fetched`, { evidence, remedy: `See why: git fetch ${remote}` });
  };
  return { ...(await fetchTarget(repo, name, false, { ...silentReporter, warn })), name };
}

/** A pull request's head as it is now. GitHub's own ref for it trails the branch, so that comes second. */
export async function fetchPull(repo: Repo, { number, branch, fork }: Omit<Pull, "head">): Promise<string> {
  const fetching =
    branch && !fork ? fetchBranch(repo, branch) : resolveStart(repo, { pr: `${number}`, dryRun: false });
  return (await fetching).commit;
}

/** The commits that a task's pull request is known to have had as its head. */
export function publishedBy(store: Store, { repo, task_id: task }: Job): string[] {
  const wasPushed = ({ id }: Job) => eventsOf(store, id).some(({ kind }) => kind === "delivered");
  const heads = listJobs(store, { repo, task }).flatMap((job) => [job.pull?.head, wasPushed(job) && job.tip]);
  return [...new Set(heads.filter((head) => typeof head === "string"))];
}

/** One of `published` that has been taken off the pull request, whose head is `head`, and that `tip` would put back. */
export async function restoredBy(repo: Repo, tip: string, head: string, published: string[]) {
  for (const commit of published)
    if ((await holds(repo, tip, commit)) && !(await isAncestor(repo, commit, head))) return commit;
  return undefined;
}
