import { digest } from "../core/digest.ts";
import { OmhError } from "../core/errors.ts";
import { silentReporter } from "../core/reporter.ts";
import type { Repo, Session } from "../core/session.ts";
import { readConfig } from "../git/config.ts";
import { findLedger } from "../git/ledger.ts";
import { type Revision, readRefs, trunkName } from "../git/refs.ts";
import { gitLines, usersRepo } from "../git/run.ts";
import { resolveStart } from "../git/start.ts";
import { fetchTarget } from "../git/sync-target.ts";
import type { Task } from "./model/task.ts";
import { sessionOfJob } from "./session.ts";
import type { Store } from "./store/database.ts";
import { eventsOf } from "./store/events.ts";
import { listJobs } from "./store/jobs.ts";
import { findTask } from "./store/tasks.ts";
import { holds } from "./stranded.ts";
import type { Job, Pull } from "./types.ts";

/** A branch of the main remote as it is now, under a name such as `origin/main`. With no `branch`, its trunk. */
export async function fetchBranch(repo: Repo, branch?: string): Promise<Revision> {
  const { remote } = (await resolveStart(repo, { dryRun: true })).config;
  const name = `${remote}/${branch ?? (await fetchTarget(repo, undefined, true, silentReporter)).label}`;
  // A person who syncs can do with a stale copy and a warning. A job cannot.
  const warn = (evidence: string) => {
    throw new OmhError("git_failed", `${name} could not be fetched`, {
      evidence,
      remedy: `See why: git fetch ${remote}`,
    });
  };
  return { ...(await fetchTarget(repo, name, false, { ...silentReporter, warn })), name };
}

/** A pull request's head as it is now. GitHub's own ref for it trails the branch, so that comes second. */
export async function fetchPull(repo: Repo, { number, branch, fork }: Omit<Pull, "head">): Promise<string> {
  const fetching =
    branch && !fork ? fetchBranch(repo, branch) : resolveStart(repo, { pr: `${number}`, dryRun: false });
  return (await fetching).commit;
}

/** The branch from which omh opens a task's pull request. Task ids repeat from one machine to the next. */
export const branchOfTask = ({ id, repo, created_at }: Task): string =>
  `omh/${id.replaceAll(".", "-")}-${digest(`${repo.key} ${created_at}`, 6)}`;

/** The commits that a task's jobs found as its pull request's head, and that they or their sessions pushed there. */
function headsOfTask(store: Store, { repo, task_id: task }: Job, branch: string | undefined): string[] {
  const wasDelivered = ({ id }: Job) => eventsOf(store, id).some(({ kind }) => kind === "delivered");
  return listJobs(store, { repo, task })
    .flatMap((job) => {
      const session = sessionOfJob(job);
      const pushed = session && findLedger(session)?.pushed;
      return [job.pull?.head, wasDelivered(job) && job.tip, pushed?.name === branch && pushed?.commit];
    })
    .filter((head) => typeof head === "string");
}

/** The commits that pushing a branch would add to a pull request, apart from trunk's. Each list is newest first. */
export interface Additions {
  /** Those that it had before, and that somebody has taken off it. */
  restored: string[];
  unpublished: string[];
}

/** What `tip` has beyond `head`, where the pull request is now. */
export async function additionsTo(
  store: Store,
  job: Job,
  { head, branch: named }: Pick<Pull, "head" | "branch">,
  tip: string,
): Promise<Additions> {
  const { repo } = job;
  const task = findTask(store, repo, job.task_id);
  const branch = named ?? (task && branchOfTask(task));
  const [users, config, refs] = [usersRepo(repo), await readConfig(repo), await readRefs(repo)];
  const tracking = (name: string | undefined) => `refs/remotes/${config.remote}/${name}`;
  // git logs where each push and each fetch found the branch, whoever ran it.
  const logged = refs.has(tracking(branch))
    ? await gitLines(users, ["rev-list", "--walk-reflogs", tracking(branch), "--"])
    : [];
  const trunk = refs.get(tracking(trunkName(refs, config)))?.commit ?? head;
  const beyond = (commits: string[]) =>
    gitLines(users, ["rev-list", tip, `^${head}`, `^${trunk}`, "--ignore-missing", "--stdin"], {
      input: commits.map((commit) => `^${commit}\n`).join(""),
    });
  const [added, unpublished] = await Promise.all([
    beyond([]),
    beyond([...headsOfTask(store, job, branch), ...logged]),
  ]);
  const isNew = new Set(unpublished);
  return { restored: added.filter((commit) => !isNew.has(commit)), unpublished };
}

/** The head that a job began at, if somebody has since taken it off. The agent may have given it another id. */
export async function lostStart({ repo, pull }: Job, session: Session, head: string) {
  const isAsPushed = findLedger(session)?.pushed?.commit === head;
  return pull && !isAsPushed && !(await holds(repo, head, pull.head)) ? pull.head : undefined;
}
