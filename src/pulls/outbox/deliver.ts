import { isOmhError, messageOf, OmhError } from "../../core/errors.ts";
import { silentReporter } from "../../core/reporter.ts";
import type { Session } from "../../core/session.ts";
import { reasonOf } from "../../engine/errors.ts";
import { requireLedger } from "../../git/ledger.ts";
import { isAncestor, short } from "../../git/refs.ts";
import { isGitHubError, isTransient } from "../../github/errors.ts";
import { inertTitle } from "../../github/inert.ts";
import { findOrOpenPull, type Pull, readPull } from "../../github/pulls.ts";
import { readRepository } from "../../github/repositories.ts";
import { blockJob } from "../../jobs/control.ts";
import { writesTask } from "../../jobs/delegation/delegated.ts";
import { isGitOutage } from "../../jobs/faults.ts";
import { detailsOf } from "../../jobs/model/job.ts";
import type { Task } from "../../jobs/model/task.ts";
import { scrub } from "../../jobs/redact.ts";
import { additionsTo, branchOfTask, fetchBranch, lostStart } from "../../jobs/remote.ts";
import { sessionOfJob } from "../../jobs/session.ts";
import type { Store } from "../../jobs/store/database.ts";
import { eventsOf, recordEvent } from "../../jobs/store/events.ts";
import { listJobs, tryOnJob } from "../../jobs/store/jobs.ts";
import { applyToTask, requireTask } from "../../jobs/store/tasks.ts";
import type { Job } from "../../jobs/types.ts";
import { pushSession } from "../../work/push.ts";
import { branchCommit } from "../../workspace/branch.ts";
import { pullOf } from "../history.ts";
import { baseFor, remoteOf, requirePushable } from "../remote.ts";
import { firstSeen } from "../tables.ts";
import type { Watch } from "../watch.ts";
import { type Sequel, say } from "./outbox.ts";
import { pullDescription, resultComment } from "./render.ts";

/** With the outbox's growing waits, these take a little over an hour. */
const MOST_DEFERRALS = 24;

function requireSession(job: Job): Session {
  const session = sessionOfJob(job);
  if (session) return session;
  throw new OmhError("wrong_state", `the session of ${job.id} was removed before its commits were pushed`);
}

async function push({ repo, slug }: Watch, session: Session, branch: string, seenAt?: string): Promise<void> {
  // The agent may have rewritten its own commits. The lease leaves a branch that anybody else has pushed to.
  await pushSession(
    session,
    branch,
    { remote: await remoteOf(repo, slug), force: true, seenAt },
    silentReporter,
  );
}

/** After a force-push that only removes commits, a plain push of the old ones would succeed. Returns the head that it saw. */
async function requireNothingRestored({ store, repo }: Watch, job: Job, session: Session, pull: Pull) {
  const [tip, { commit: head }] = await Promise.all([branchCommit(session), fetchBranch(repo, pull.branch)]);
  const restored =
    (tip && (await additionsTo(store, job, { ...pull, head }, tip)).restored[0]) ||
    (await lostStart(job, session, head));
  if (!restored) return head;
  throw new OmhError(
    "would_lose_work",
    `${short(restored)} was taken off pull request ${pull.number}, and this push would put it back`,
    {
      remedy: `To start again from the pull request, and keep ${session.branch}: omh ${session.id} rm`,
    },
  );
}

/** A task that began before its repository was watched started from the user's own trunk. */
async function requirePublishedStart({ repo }: Watch, first: Job | undefined, base: string): Promise<void> {
  if (!first?.head || first.base) return;
  const { name, commit } = await fetchBranch(repo, base);
  if (await isAncestor(repo, first.head, commit)) return;
  throw new OmhError(
    "not_allowed",
    `this work is on top of commits of yours that ${name} lacks, and would publish them`,
    {
      remedy: `Push those first, or start another task, which will begin at ${name}.`,
    },
  );
}

async function update(watch: Watch, job: Job, number: number): Promise<number> {
  const { github, slug } = watch;
  const pull = await readPull(github, slug, number);
  if (!job.tip || job.tip === pull.head || job.tip === job.pull?.head) return number;
  requirePushable(pull, (await readRepository(github, slug)).defaultBranch);
  const session = requireSession(job);
  await push(watch, session, pull.branch, await requireNothingRestored(watch, job, session, pull));
  return number;
}

async function open(watch: Watch, job: Job, task: Task): Promise<number | undefined> {
  const { store, repo, github, slug } = watch;
  const own = listJobs(store, { repo, task: task.id }).filter(writesTask);
  if (!own.some(({ commits }) => commits?.length)) return undefined;
  const head = branchOfTask(task);
  const session = requireSession(job);
  const base = await baseFor(github, slug, requireLedger(session).base.name);
  await requirePublishedStart(watch, own[0], base);
  await push(watch, session, head);
  const draft = { head, base, title: inertTitle(task.title), body: pullDescription(job) };
  const { pull, created } = await findOrOpenPull(github, slug, draft);
  if (created) watch.log(`#${pull.number}: opened for ${task.id}: ${pull.url}`);
  return pull.number;
}

/** An outage of the API is waited out. One that only git meets may be a wrong address, so that wait ends. */
function defers(store: Store, job: Job, error: unknown): boolean {
  const kinds = eventsOf(store, job.id).map(({ kind }) => kind);
  const sinceItRan = kinds.slice(kinds.lastIndexOf("job.finished"));
  if (isGitOutage(error) && !isGitHubError(error)) {
    if (sinceItRan.filter((kind) => kind === "push_deferred").length >= MOST_DEFERRALS) return false;
    recordEvent(store, job, "push_deferred", reasonOf(error));
  } else if (!isTransient(error)) return false;
  tryOnJob(store, job.id, { type: "waiting", reason: scrub(`retrying its push: ${reasonOf(error)}`) });
  return true;
}

function endPush(store: Store, job: Job, kind: string, message: string): void {
  tryOnJob(store, job.id, { type: "waiting", reason: undefined });
  recordEvent(store, job, kind, message);
}

/** Pushes an implement job's commits and opens its task's pull request. A lasting failure blocks the job, and keeps its work. */
export async function deliver(watch: Watch, job: Job): Promise<Sequel> {
  const { store, repo, slug } = watch;
  const taskNow = () => requireTask(store, repo, job.task_id ?? "");
  try {
    const { id, state, updated_at } = taskNow();
    if (state === "dismissed" && updated_at >= (detailsOf(job).finished_at ?? 0))
      return () => endPush(store, job, "push_skipped", `${id} was dismissed`);
    const known = pullOf(store, job);
    const number = await (known ? update(watch, job, known) : open(watch, job, taskNow()));
    if (!number) return undefined;
    return () => {
      const task = taskNow();
      const isJobRunning = listJobs(store, { repo, task: task.id, states: ["running"] }).length > 0;
      if (!known) applyToTask(store, task, { type: "pull_opened", pull: number, isJobRunning });
      if (job.tip) firstSeen(store, slug, job.tip);
      endPush(store, job, "delivered", `to pull request ${number} of ${slug}`);
      say(watch, number, resultComment(watch, job));
    };
  } catch (error) {
    if (defers(store, job, error)) throw error;
    const { message, evidence, remedy } = isOmhError(error)
      ? error
      : new OmhError("internal_error", messageOf(error));
    return () => blockJob(store, job.id, { code: "delivery_failed", message, evidence, remedy });
  }
}
