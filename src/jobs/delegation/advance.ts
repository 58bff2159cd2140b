import { detailsOf } from "../model/job.ts";
import type { Store } from "../store/database.ts";
import { applyToJob, requireJob, tryOnJob, updateJob } from "../store/jobs.ts";
import { tellTaskOf } from "../store/tasks.ts";
import type { Job } from "../types.ts";
import { continueFrom } from "./continuation.ts";
import { coordinatorOf, type Delegated, delegatedOf, leadsTask } from "./delegated.ts";
import { windUpReason } from "./limits.ts";
import { pauseTree, reopenCoordinator } from "./pause.ts";

/** Cancels a job and whatever it delegated, without telling its coordinator. */
export function withdraw(store: Store, job: Job, code: string, message: string): void {
  for (const id of detailsOf(job).awaiting ?? [])
    withdraw(store, delegatedOf(store, id).last, code, `${job.id} was cancelled`);
  tryOnJob(store, job.id, { type: "cancelled", fault: { code, message } });
}

function skip(store: Store, { first, last }: Delegated, why: string): void {
  withdraw(store, last, "delegation_skipped", why);
  updateJob(store, first.id, { excused: true });
}

const delegatedBy = (store: Store, job: Job) =>
  (detailsOf(job).awaiting ?? []).map((id) => delegatedOf(store, id));
const haveAllEnded = (store: Store, coordinator: Job) =>
  delegatedBy(store, coordinator).every(({ outcome }) => outcome !== "pending");

/** Delegated jobs come after those that they depend on, so one pass reaches every dependent. */
function skipDependents(store: Store, coordinator: Job): void {
  for (const delegated of delegatedBy(store, coordinator)) {
    const failed = delegated.first.leg?.after.find((id) => delegatedOf(store, id).outcome === "failed");
    if (failed && delegated.last.state === "queued")
      skip(store, delegated, `it depends on ${failed}, which did not succeed`);
  }
}

function windUp(store: Store, coordinator: Job, reason: string): undefined {
  const current =
    coordinator.state === "blocked" ? reopenCoordinator(store, coordinator, reason) : coordinator;
  for (const delegated of delegatedBy(store, current)) {
    if (delegated.outcome === "pending" && !delegated.last.final) skip(store, delegated, reason);
  }
  if (haveAllEnded(store, current)) continueFrom(store, current, "", reason);
}

function block(store: Store, coordinator: Job, { first, last }: Delegated): undefined {
  const message = `its delegation ${first.leg?.id} (${last.id}) did not succeed: ${detailsOf(last).fault?.message}`;
  const remedy = `Run that again (omh job retry ${last.id}), or have the tree finish: omh job kill ${coordinator.root_job_id}`;
  const fault = { code: "delegation_failed", message, remedy };
  applyToJob(store, coordinator.id, { type: "delegation_failed", fault });
  if (leadsTask(coordinator)) tellTaskOf(store, coordinator, { type: "job_stopped" });
}

function decide(store: Store, coordinator: Job): undefined {
  const isBlocked = coordinator.phase.name === "delegation_failed";
  const { pause } = detailsOf(coordinator);
  // A blocked tree waits for a person as a paused one does, so its clock stands still too.
  const reason = isBlocked
    ? requireJob(store, coordinator.root_job_id).wind_up
    : windUpReason(store, coordinator);
  if (reason) return windUp(store, coordinator, reason);
  if (pause?.kind === "questions") return;
  const delegatedJobs = delegatedBy(store, coordinator);
  const failedWith = (policy: string) =>
    delegatedJobs.filter(
      ({ first, outcome }) =>
        outcome === "failed" && !first.excused && (first.leg?.failure_policy ?? "block_parent") === policy,
    );

  const forHuman = failedWith("escalate_human").map(({ first }) => first.id);
  if (forHuman.length > 0) {
    if (`${forHuman}` !== `${pause?.legs}`) pauseTree(store, coordinator, "failure", forHuman);
    return;
  }
  const [blocking] = failedWith("block_parent");
  if (blocking && isBlocked) return;
  if (coordinator.state === "blocked") reopenCoordinator(store, coordinator, "its delegations go on");
  if (blocking) return block(store, coordinator, blocking);

  const escalated = failedWith("escalate")
    .map(({ first }) => first.leg?.id)
    .join(", ");
  const unstarted = delegatedJobs.filter(({ last }) => last.state === "queued" && !last.continues);
  if (escalated)
    for (const delegated of unstarted)
      skip(store, delegated, `${escalated} failed, so the coordinator decides what comes next`);
  skipDependents(store, coordinator);
  if (haveAllEnded(store, coordinator))
    continueFrom(store, coordinator, escalated && `${escalated} failed. Decide what to do about it.`);
}

/** Works out afresh what follows from the state of the jobs that a job delegated, then does the same for each coordinator above it. */
export function advance(store: Store, id: string): void {
  const job = requireJob(store, id);
  if ("awaiting" in job.phase) decide(store, job);
  const above = coordinatorOf(store, job);
  if (above) advance(store, above.id);
}
