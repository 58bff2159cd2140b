import { detailsOf } from "../model/job.ts";
import { steadyNow } from "../store/clock.ts";
import type { Store } from "../store/database.ts";
import { applyToJob, requireJob, updateJob } from "../store/jobs.ts";
import { tellTaskOf } from "../store/tasks.ts";
import type { Job, Pause } from "../types.ts";
import { delegatedOf } from "./delegated.ts";
import { pausedIn } from "./limits.ts";

function questionsOf({ result }: Job): string[] {
  return (result?.human_questions ?? []).map(
    ({ id, prompt, choices }) => `${id}: ${prompt}${choices.length > 0 ? ` (${choices.join(", ")})` : ""}`,
  );
}

/** Nothing more of the tree starts until a person resumes the coordinator. */
export function pauseTree(
  store: Store,
  coordinator: Job,
  kind: Pause["kind"],
  delegatedJobs: string[],
): undefined {
  const { id } = coordinator;
  const failures = delegatedJobs
    .map((delegated) => delegatedOf(store, delegated))
    .map(({ first, last }) => `${first.leg?.id} (${last.id}) failed: ${detailsOf(last).fault?.message}`);
  const message = (kind === "failure" ? failures : questionsOf(coordinator)).join("; ");
  const answers = coordinator.result?.human_questions.map((question) => `"${question.id}: ..."`).join(" ");
  const remedy = `omh job resume ${id} ${kind === "failure" ? "retry|continue|abort" : `answer ${answers}`}`;
  applyToJob(store, id, {
    type: "paused",
    kind,
    legs: delegatedJobs,
    fault: { code: "awaiting_human", message, remedy },
  });
  tellTaskOf(store, coordinator, { type: "tree_paused" });
}

/** Ends a coordinator's pause or block. The time that it was paused does not count against its tree. */
export function reopenCoordinator(store: Store, coordinator: Job, why: string): Job {
  const { id, root_job_id: root } = coordinator;
  const since = detailsOf(coordinator).pause?.since ?? coordinator.steady.updated;
  const others = pausedIn(store, coordinator).flatMap((other) =>
    other.id === id ? [] : (detailsOf(other).pause?.since ?? []),
  );
  const waited = Math.max(0, Math.min(steadyNow(store), ...others) - since);
  updateJob(store, root, { paused_ms: (requireJob(store, root).paused_ms ?? 0) + waited });
  const job = applyToJob(store, id, { type: "resumed", reason: why });
  if (pausedIn(store, job).length === 0) tellTaskOf(store, job, { type: "tree_resumed" });
  return job;
}
