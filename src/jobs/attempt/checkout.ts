import { killPoint } from "../../core/kill-point.ts";
import type { Session } from "../../core/session.ts";
import { plural } from "../../core/text.ts";
import { findRevision, isAncestor } from "../../git/refs.ts";
import { gitLines, usersRepo } from "../../git/run.ts";
import { liveHarnesses } from "../../session/state.ts";
import { ChecksFailed } from "../../work/checks.ts";
import { lossesOf } from "../../work/losses.ts";
import { branchCommit } from "../../workspace/branch.ts";
import { delegatedOf, writesTask } from "../delegation/delegated.ts";
import { requireNoFork } from "../enqueue.ts";
import { Deferral, JobFault } from "../faults.ts";
import type { Task } from "../model/task.ts";
import { additionsTo, fetchBranch, fetchPull } from "../remote.ts";
import { sessionOfJob } from "../session.ts";
import type { Store } from "../store/database.ts";
import { listJobs } from "../store/jobs.ts";
import { takeLock } from "../store/locks.ts";
import { namedRepos } from "../store/repos.ts";
import { findTask, updateTask } from "../store/tasks.ts";
import { holds } from "../stranded.ts";
import type { Job, JobProgress, Pull } from "../types.ts";
import type { Attempt } from "./attempt.ts";
import { deferOutage } from "./request.ts";
import type { JobSandbox } from "./runner.ts";

const NEEDS_A_PERSON_MS = 2 * 60_000;
const MOST_COMMITS = 200;

/** Another job, or a person, has used the task's session. It must be idle, clean and in step with the pull request. */
async function mayTakeOver({ store, job }: Attempt, session: Session): Promise<boolean> {
  const { id, branch } = session;
  const live = job.runner === "docker" ? await liveHarnesses(session) : [];
  if (live.length > 0)
    throw new Deferral("checkout_contention", `${live.join(" and ")} is running in ${id}`, {
      remedy: `Leave it, or: omh ${id} down`,
    });
  const needsPerson = (message: string, remedy: string) =>
    new Deferral("checkout_contention", message, { remedy, waitMs: NEEDS_A_PERSON_MS });
  const losses = await lossesOf(session);
  if (losses.length > 0)
    throw needsPerson(
      `${id} is dirty: it has ${losses.join(", and ")}`,
      `Keep that (omh ${id} commit --keep) or discard it (omh ${id} rm --yes).`,
    );
  const tip = await branchCommit(session);
  if (!job.pull || !tip) return true;
  if (await followsPull(store, job, tip)) return true;
  // With nothing of its own that was never pushed, it can be left for a new session at the remote's head.
  if ((await additionsTo(store, job, job.pull, tip)).unpublished.length === 0) return false;
  throw needsPerson(
    `${branch} is at the wrong head: pull request ${job.pull.number} has changed under commits that were never pushed`,
    `To start again from the pull request, and keep the branch: omh ${id} rm`,
  );
}

/** Whether `tip` is the pull request's head with new work alone on top. */
async function followsPull(store: Store, job: Job, tip: string): Promise<boolean> {
  const { repo, pull } = job;
  if (!pull) return true;
  const isAhead = await holds(repo, tip, pull.head);
  return isAhead && (await additionsTo(store, job, pull, tip)).restored.length === 0;
}

/** The task's pull request, which a job from a terminal may not have named, at the head that it has now. */
async function currentPull({ store, job }: Attempt, task: Task): Promise<Pull | undefined> {
  const known = listJobs(store, { repo: job.repo, task: task.id }).flatMap(({ pull }) => pull ?? []);
  const own = known.findLast(({ number }) => number === task.pull);
  // One that no job has named is one that omh opened.
  const pull = job.pull ?? own ?? (task.pull ? { number: task.pull, fork: false } : undefined);
  if (!pull) return undefined;
  requireNoFork(pull);
  return { ...pull, head: await fetchPull(job.repo, pull).catch(deferOutage(`pull request ${pull.number}`)) };
}

/** The last of a task's work, where its session cannot be used. */
async function landedTip({ repo, tip: landed, branch }: Task): Promise<string | undefined> {
  const tip = landed ? await findRevision(repo, landed) : undefined;
  const current = tip && branch && (await findRevision(repo, branch));
  // The branch may have gained a person's commits, or have gone and left its name to another session.
  return tip && current && (await isAncestor(repo, tip.commit, current.commit))
    ? current.commit
    : tip?.commit;
}

async function placeInTask(attempt: Attempt, task: Task): Promise<Partial<JobProgress>> {
  const startsAtPull = Boolean(attempt.job.pull);
  if (writesTask(attempt.job)) attempt.update({ pull: await currentPull(attempt, task) });
  const { store, job } = attempt;
  const session =
    writesTask(job) && task.workspace ? sessionOfJob({ ...job, workspace: task.workspace }) : undefined;
  if (session && task.workspace !== job.id && (await mayTakeOver(attempt, session)))
    return { workspace: task.workspace };
  // An earlier attempt may have chosen it before a force-push.
  if (writesTask(job) && job.base && !(await followsPull(store, job, job.base))) return { base: undefined };
  const tip = startsAtPull || job.base ? undefined : await landedTip(task);
  return tip && (await followsPull(store, job, tip)) ? { base: tip } : {};
}

/** What is done for a watched repository is published, so it starts from nothing that the remote lacks. */
async function startFromRemote(attempt: Attempt): Promise<void> {
  const { store, job } = attempt;
  const isWatched = namedRepos(store).some(({ repo }) => repo.key === job.repo.key);
  // A base that is a name, and not a commit, is the trunk that an earlier attempt chose. It is fetched again.
  const hasStart = job.pull || /^[0-9a-f]+$/.test(job.base ?? "");
  if (!isWatched || hasStart || !(writesTask(job) || job.origin)) return;
  attempt.update({ base: (await fetchBranch(job.repo).catch(deferOutage("trunk"))).name });
}

/** Decides where a job that has no session yet will work, or what it will start from. */
export async function chooseCheckout(attempt: Attempt): Promise<void> {
  const { store, job } = attempt;
  if (sessionOfJob(job)) return;
  // Its session has been removed, and with it whatever was done there.
  if (job.session) attempt.update({ session: undefined, turn: undefined, result: undefined });
  const built = job.leg?.after
    .map((id) => delegatedOf(store, id).last)
    .findLast(({ commits }) => commits?.length);
  const task = job.parent_job_id ? undefined : findTask(store, job.repo, job.task_id);
  if (built) attempt.update({ base: built.tip });
  else if (task) attempt.update(await placeInTask(attempt, task));
  if (!sessionOfJob(attempt.job)) await startFromRemote(attempt);
}

export async function noteCheckout(attempt: Attempt, { session }: JobSandbox): Promise<void> {
  const { store, job } = attempt;
  // Each attempt has a new seat, which may have the id of the last and another head.
  if (job.session === session.id && (!job.seat || job.turn)) return;
  const { id, branch, repo } = session;
  const head = await branchCommit(session);
  store.transaction(() => {
    attempt.update({ session: id, branch, head }, "session_opened", `${id}, on ${branch}`);
    if (!writesTask(job) || !job.task_id) return;
    updateTask(
      store,
      { repo, id: job.task_id },
      { workspace: job.workspace ?? job.id, branch, lead: job.agent },
    );
    takeLock(store, { repo: repo.key, kind: "branch", name: branch, owner: job.task_id });
  });
}

export async function landWork(attempt: Attempt, sandbox: JobSandbox): Promise<void> {
  const { tip, branch, replaced } = await sandbox.land().catch((error) => {
    if (!(error instanceof ChecksFailed)) throw error;
    throw new JobFault("failed", "checks_failed", error.message, { evidence: error.evidence });
  });
  killPoint("work-landed");
  const { store, job } = attempt;
  // Read from git, since a landing that a crash interrupted may have made them.
  const lines = await gitLines(usersRepo(job.repo), [
    "log",
    "--reverse",
    `-${MOST_COMMITS}`,
    "--format=%H %s",
    `${job.head}..${tip}`,
  ]);
  const commits = lines.map((line) => ({
    commit: line.split(" ")[0] ?? "",
    subject: attempt.redact(line.replace(/^\S+ /, "")),
  }));
  const replacing = replaced
    ? `, in place of ${plural(replaced.commits, "commit")} kept as ${replaced.ref}`
    : "";
  store.transaction(() => {
    attempt.update(
      { tip, commits },
      "landed",
      `${plural(commits.length, "commit")} on ${branch}${replacing}`,
    );
    if (writesTask(job) && job.task_id) updateTask(store, { repo: job.repo, id: job.task_id }, { tip });
  });
}
