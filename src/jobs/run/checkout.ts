import type { Session } from "../../core/session.ts";
import { plural } from "../../core/text.ts";
import { branchCommit } from "../../git/branch.ts";
import { findRevision, isAncestor } from "../../git/refs.ts";
import { gitLines, usersRepo } from "../../git/run.ts";
import { liveHarnesses } from "../../session/state.ts";
import { ChecksFailed } from "../../session/work/checks.ts";
import { lossesOf } from "../../session/work/remove.ts";
import { Deferral, JobFault } from "../faults.ts";
import { sessionOfJob } from "../session.ts";
import { takeLock } from "../store/locks.ts";
import { findTask, type Task, updateTask } from "../store/tasks.ts";
import { legOf, writesTask } from "../tree/legs.ts";
import type { Job } from "../types.ts";
import { fetchHead } from "./request.ts";
import type { Workplace } from "./runner.ts";
import type { Shift } from "./shift.ts";

const NEEDS_A_PERSON_MS = 2 * 60_000;
const MOST_COMMITS = 200;

/** Another job, or a person, has used the task's session. It must be idle, clean and not behind the pull request. */
async function mayTakeOver(job: Job, session: Session): Promise<boolean> {
  const { id, branch, repo } = session;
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
  await fetchHead(job);
  if (await isAncestor(repo, job.pull.head, tip)) return true;
  if (await isAncestor(repo, tip, job.pull.head)) return false;
  throw needsPerson(
    `${branch} is at the wrong head: it and pull request ${job.pull.number} each have commits that the other lacks`,
    `To start again from the pull request, and keep the branch: omh ${id} rm`,
  );
}

async function placeInTask(job: Job, task: Task): Promise<Partial<Job>> {
  const session =
    writesTask(job) && task.workspace ? sessionOfJob({ ...job, workspace: task.workspace }) : undefined;
  if (session && task.workspace !== job.id && (await mayTakeOver(job, session)))
    return { workspace: task.workspace };
  const tip = task.tip && !job.pull ? await findRevision(job.repo, task.tip) : undefined;
  const current = tip && task.branch && (await findRevision(job.repo, task.branch));
  // The branch may have gained a person's commits, or have gone and left its name to another session.
  const isSame = tip && current && (await isAncestor(job.repo, tip.commit, current.commit));
  return { base: job.base ?? (isSame ? current.commit : tip?.commit) };
}

/** Decides where a job that has no session yet will work, or what it will start from. */
export async function chooseCheckout(shift: Shift): Promise<void> {
  const { store, job } = shift;
  if (sessionOfJob(job)) return;
  // Its session has been removed, and with it whatever was done there.
  if (job.session) shift.update({ session: undefined, turn: undefined, result: undefined });
  const built = job.leg?.after.map((id) => legOf(store, id).last).findLast(({ commits }) => commits?.length);
  const task = job.parent_job_id ? undefined : findTask(store, job.repo, job.task_id);
  if (built) shift.update({ base: built.tip });
  else if (task) shift.update(await placeInTask(job, task));
}

export async function noteCheckout(shift: Shift, { session }: Workplace): Promise<void> {
  const { store, job } = shift;
  // Each attempt has a new seat, which may have the id of the last and another head.
  if (job.session === session.id && (!job.seat || job.turn)) return;
  const { id, branch, repo } = session;
  const head = await branchCommit(session);
  store.transaction(() => {
    shift.update({ session: id, branch, head }, "session_opened", `${id}, on ${branch}`);
    if (!writesTask(job) || !job.task_id) return;
    updateTask(
      store,
      { repo, id: job.task_id },
      { workspace: job.workspace ?? job.id, branch, lead: job.agent },
    );
    takeLock(store, { repo: repo.key, kind: "branch", name: branch, owner: job.task_id });
  });
}

export async function landWork(shift: Shift, place: Workplace): Promise<void> {
  const { tip, branch } = await place.land().catch((error) => {
    if (!(error instanceof ChecksFailed)) throw error;
    throw new JobFault("failed", "checks_failed", error.message, { evidence: error.evidence });
  });
  const { store, job } = shift;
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
    subject: shift.redact(line.replace(/^\S+ /, "")),
  }));
  store.transaction(() => {
    shift.update({ tip, commits }, "landed", `${plural(commits.length, "commit")} on ${branch}`);
    if (writesTask(job) && job.task_id) updateTask(store, { repo: job.repo, id: job.task_id }, { tip });
  });
}
