import { mayHaveWorkflows, statusesOf } from "../../github/checks.ts";
import { isBehind, protectionOf } from "../../github/protection.ts";
import type { Pull } from "../../github/pulls.ts";
import { type Permission, permissionOf, readRepository } from "../../github/repositories.ts";
import { reviewsOf } from "../../github/reviews.ts";
import { runsOf } from "../../github/runs.ts";
import { IN_FLIGHT } from "../../jobs/model/job.ts";
import { scrub } from "../../jobs/redact.ts";
import { blockerOf } from "../../jobs/scheduler/waiting.ts";
import { steadyNow } from "../../jobs/store/clock.ts";
import { selectJobs } from "../../jobs/store/jobs.ts";
import { applyToTask, taskOfPull } from "../../jobs/store/tasks.ts";
import { loadSettings } from "../../profile/profile.ts";
import { agentVerdicts, jobsOfPull } from "../history.ts";
import { announceEvents } from "../outbox/announce.ts";
import type { OutboxEntry } from "../outbox/outbox.ts";
import { waitingIn } from "../queue.ts";
import { firstSeen } from "../tables.ts";
import type { Watch } from "../watch.ts";
import { type BranchJobs, type Facts, GATE_CONTEXT, type Verdict } from "./gate.ts";

const DECISIVE = ["APPROVED", "CHANGES_REQUESTED", "DISMISSED"];

/** Anybody can review a public repository, so only writers count. */
async function peoplesVerdicts({ github, slug }: Watch, pull: Pull): Promise<Verdict[]> {
  const reviews = (await reviewsOf(github, slug, pull.number)).filter(({ state }) =>
    DECISIVE.includes(state),
  );
  const verdicts: Verdict[] = [];
  for (const { author, state, commit } of new Map(
    reviews.map((review) => [review.author, review]),
  ).values()) {
    if (!author || state === "DISMISSED" || (await permissionOf(github, slug, author)) === "read") continue;
    verdicts.push({
      reviewer: author,
      commit,
      approves: state === "APPROVED",
      isImplementer: author === pull.author,
    });
  }
  return verdicts;
}

/** A job whose commits have yet to be pushed is still in flight. So is one on another pull request of the branch. */
export function jobsOnBranch(watch: Watch, pull: Pull): BranchJobs {
  const unpushed = waitingIn<OutboxEntry>(watch, "outbox").flatMap(({ item }) =>
    item.kind === "push" ? item.job.id : [],
  );
  const sameBranch = selectJobs(
    watch.store,
    `SELECT data FROM jobs WHERE repo = ? AND state IN ('queued', 'running')
      AND data ->> '$.pull.branch' = ? AND NOT data ->> '$.pull.fork'`,
    watch.repo.key,
    pull.isFork ? null : pull.branch,
  );
  const jobs: BranchJobs = { inFlight: [], blocking: [] };
  for (const job of [...jobsOfPull(watch, pull.number), ...sameBranch]) {
    if (!IN_FLIGHT.includes(job.state) && !unpushed.includes(job.id)) continue;
    const blocker = blockerOf(watch.store, job);
    if (blocker) jobs.blocking.push(blocker.id);
    else jobs.inFlight.push(job.id);
  }
  return jobs;
}

/** Reads the head's checks, all but the gate's own, and tells the pull request's task how they stand. */
export async function followChecks(
  watch: Watch,
  pull: Pull,
): Promise<Pick<Facts, "checks" | "hasHiddenChecks">> {
  const { store, github, slug, repo } = watch;
  const [statuses, runs] = await Promise.all([
    statusesOf(github, slug, pull.head),
    runsOf(github, slug, pull.head),
  ]);
  const seen = [...statuses.filter(({ name }) => name !== GATE_CONTEXT), ...(runs?.signals ?? [])];
  const failed = seen.find(({ state }) => state === "failure");
  const task = taskOfPull(store, repo, pull.number);
  if (task && failed)
    applyToTask(store, task, { type: "checks_failed", why: scrub(`the check ${failed.name} did not pass`) });
  // Checks that cannot be read have not recovered.
  else if (task && runs) applyToTask(store, task, { type: "checks_recovered" });
  return { checks: runs && seen, hasHiddenChecks: runs?.isPartial ?? true };
}

/** Asks GitHub once. The function that it returns adds what this machine knows, as it is at that moment. */
export async function gatherFacts(watch: Watch, pull: Pull, asker?: Permission): Promise<() => Facts> {
  const { store, github, slug, repo } = watch;
  const [people, checks, workflows, protection, repository, behind] = await Promise.all([
    peoplesVerdicts(watch, pull),
    followChecks(watch, pull),
    mayHaveWorkflows(github, slug),
    protectionOf(github, slug, pull.base),
    readRepository(github, slug),
    pull.state === "open" && isBehind(github, slug, pull.base, pull.head),
  ]);
  return () => {
    // A job that has only just ended owes its push from here on.
    announceEvents(store);
    return {
      ...{ pull, asker, protection },
      settings: loadSettings(repo).merge_gate,
      jobs: jobsOnBranch(watch, pull),
      verdicts: [...agentVerdicts(watch, jobsOfPull(watch, pull.number), pull.head), ...people],
      ...checks,
      mergeMethods: repository.mergeMethods.filter((method) => protection.mergeMethods.includes(method)),
      mayHaveWorkflows: workflows,
      headAgeMs: steadyNow(store) - firstSeen(store, slug, pull.head),
      isBehind: behind,
    };
  };
}
