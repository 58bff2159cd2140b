import type { Store } from "../store/database.ts";
import { requireJob, updateJob } from "../store/jobs.ts";
import { moveTaskOf } from "../store/tasks.ts";
import type { Job, Pause } from "../types.ts";
import { legOf } from "./legs.ts";
import { pausedIn } from "./limits.ts";

function questionsOf({ result }: Job): string[] {
  return (result?.human_questions ?? []).map(
    ({ id, prompt, choices }) => `${id}: ${prompt}${choices.length > 0 ? ` (${choices.join(", ")})` : ""}`,
  );
}

/** Nothing more of the tree starts until a person resumes the coordinator. */
export function pauseTree(store: Store, coordinator: Job, kind: Pause["kind"], legs: string[]): undefined {
  const { id, awaiting = [], pause } = coordinator;
  const failures = legs
    .map((leg) => legOf(store, leg))
    .map(({ first, last }) => `${first.leg?.id} (${last.id}) failed: ${last.fault?.message}`);
  const message = (kind === "failure" ? failures : questionsOf(coordinator)).join("; ");
  const answers = coordinator.result?.human_questions.map((question) => `"${question.id}: ..."`).join(" ");
  const remedy = `omh job resume ${id} ${kind === "failure" ? "retry|continue|abort" : `answer ${answers}`}`;
  const changes = {
    awaiting,
    pause: { kind, legs, since: pause?.since ?? Date.now() },
    fault: { code: "awaiting_human", message, remedy },
  };
  updateJob(
    store,
    id,
    { state: "blocked", ...changes },
    "job.needs_attention",
    `${message.replace(/(?<![.?!])$/, ".")} To go on: ${remedy}`,
  );
  moveTaskOf(store, coordinator, "awaiting_human");
}

/** Ends a coordinator's pause or block. The time that it was paused does not count against its tree. */
export function reopenCoordinator(store: Store, coordinator: Job, why: string): Job {
  const { id, root_job_id: root, pause } = coordinator;
  const others = pausedIn(store, coordinator).flatMap((other) =>
    other.id === id ? [] : (other.pause?.since ?? []),
  );
  const waited = Math.max(0, Math.min(Date.now(), ...others) - (pause?.since ?? coordinator.updated_at));
  updateJob(store, root, { paused_ms: (requireJob(store, root).paused_ms ?? 0) + waited });
  const job = updateJob(
    store,
    id,
    { state: "succeeded", pause: undefined, fault: undefined },
    "resumed",
    why,
  );
  const { action } = requireJob(store, root);
  if (pausedIn(store, job).length === 0)
    moveTaskOf(
      store,
      job,
      action === "implement" ? "implementing" : action === "review" ? "reviewing" : "pr_open",
    );
  return job;
}
