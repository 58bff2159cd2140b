import { coordinatorOf, delegatedOf, writesTask } from "../delegation/delegated.ts";
import { pausedIn } from "../delegation/limits.ts";
import { detailsOf } from "../model/job.ts";
import { steadyNow } from "../store/clock.ts";
import type { Store } from "../store/database.ts";
import { type Claim, rivalOf } from "../store/locks.ts";
import type { BlockerClass, Job } from "../types.ts";

export interface Wait {
  why_stuck: string;
  suggested_action?: string;
}

/** What a job must hold while it runs. */
export function claimsOf(job: Job): Claim[] {
  const { id, agent, repo, pull } = job;
  const task = writesTask(job) && job.task_id;
  const claims: Omit<Claim, "repo">[] = [];
  if (job.resumes) claims.push({ kind: "session", name: agent, owner: id });
  if (task) claims.push({ kind: "checkout", name: task, owner: id });
  if (task && pull?.branch) claims.push({ kind: "branch", name: pull.branch, owner: task });
  return claims.map((claim) => ({ ...claim, repo: repo.key }));
}

function lockWait(store: Store, job: Job): Wait | undefined {
  const [lock] = claimsOf(job).flatMap((claim) => rivalOf(store, claim) ?? []);
  if (!lock) return undefined;
  const { kind, name, owner } = lock;
  if (kind === "branch") {
    const suggested_action = `If that task is over: omh lock release ${job.repo.root} ${name}`;
    return { why_stuck: `branch lock on ${name}, held by the task ${owner}`, suggested_action };
  }
  const what = kind === "session" ? `session lock of ${name}` : `busy checkout of the task ${name}`;
  return { why_stuck: `${what}, held by ${owner}`, suggested_action: `omh job watch ${owner}` };
}

const DEFERRED: Record<BlockerClass, string> = {
  runtime_auth: "auth failing",
  runtime_quota: "throttled",
  network_outage: "retrying",
  checkout_contention: "blocked-operational: checkout_contention",
  sandbox_lost: "retrying",
};

/** A refused credential is tried by a probe before its job is, so that wait ends only when the probe passes. */
function deferralWait(store: Store, { blocker_class: blocker, phase }: Job): Wait | undefined {
  if (!blocker || phase.name !== "deferred") return undefined;
  if (phase.next_retry_at <= steadyNow(store) && blocker !== "runtime_auth") return undefined;
  return { why_stuck: `${DEFERRED[blocker]}: ${phase.fault.message}`, suggested_action: phase.fault.remedy };
}

export function treeWait(store: Store, job: Job): Wait | undefined {
  if (job.root_job_id === job.id) return undefined;
  const [paused] = pausedIn(store, job);
  if (paused)
    return {
      why_stuck: `its tree is paused at ${paused.id}, awaiting human`,
      suggested_action: detailsOf(paused).fault?.remedy,
    };
  const unmet = job.leg?.after.filter((id) => delegatedOf(store, id).outcome !== "succeeded") ?? [];
  return unmet.length > 0 ? { why_stuck: `waiting for ${unmet.join(", ")} to succeed` } : undefined;
}

/** The blocked job that a person must see to before this one can go on: itself, or one that it is queued behind. */
export function blockerOf(store: Store, job: Job): Job | undefined {
  if (job.state === "blocked") return job;
  if (job.state !== "queued" || job.root_job_id === job.id) return undefined;
  const [paused] = pausedIn(store, job);
  if (paused) return paused;
  for (const id of job.leg?.after ?? []) {
    const { last, outcome } = delegatedOf(store, id);
    const cause = outcome === "failed" ? coordinatorOf(store, job) : last;
    const blocker = cause && blockerOf(store, cause);
    if (blocker) return blocker;
  }
  return undefined;
}

/** What keeps a queued job from being claimed by anybody. */
export function obstacleOf(store: Store, job: Job): Wait | undefined {
  if (job.owner) return { why_stuck: "its last sandbox is still being stopped" };
  return deferralWait(store, job) ?? treeWait(store, job) ?? lockWait(store, job);
}
