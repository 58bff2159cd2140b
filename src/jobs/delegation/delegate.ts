import { isOmhError } from "../../core/errors.ts";
import { type Agent, requireAble, requireRuntime } from "../agents.ts";
import { partsFrom, requirePrompt } from "../enqueue.ts";
import { type Delegation, inOrder } from "../result.ts";
import type { Store } from "../store/database.ts";
import { recordEvent } from "../store/events.ts";
import { applyToJob, insertJob, listJobs, type NewJob } from "../store/jobs.ts";
import type { Job } from "../types.ts";
import { continueFrom, inherited } from "./continuation.ts";
import { LIMITS, windUpReason } from "./limits.ts";
import { pauseTree } from "./pause.ts";

/** A throwaway worker has no more rights than the agent that asks for it. */
function ephemeralFor(store: Store, coordinator: Job, { action, ephemeral }: Delegation): Agent {
  const { repo, agent } = coordinator;
  if (action === "implement") requireAble(store, agent, repo, action);
  const policy = action === "implement" ? "workspace-write" : "read-only";
  return {
    name: "ephemeral",
    runtime: ephemeral?.runtime ?? "",
    repos: [repo],
    capabilities: [action],
    policy,
    fresh: true,
  };
}

function draftFor(store: Store, coordinator: Job, delegation: Delegation): NewJob {
  const { action, prompt, model } = delegation;
  const agent = delegation.agent
    ? requireAble(store, delegation.agent, coordinator.repo, action)
    : ephemeralFor(store, coordinator, delegation);
  requireRuntime(agent.runtime, model);
  requirePrompt(prompt, action);
  return {
    ...inherited(coordinator),
    ...partsFrom(agent, { action, model, pull: coordinator.pull }),
    ...{ action, prompt, depth: coordinator.depth + 1 },
    time_limit: coordinator.time_limit,
    ephemeral: delegation.ephemeral && true,
    lead: action === "review" ? (coordinator.lead ?? coordinator.agent) : undefined,
  };
}

function limitPassed(store: Store, coordinator: Job, width: number): string | undefined {
  if (coordinator.depth >= LIMITS.depth) return `delegations may be only ${LIMITS.depth} deep`;
  if (width > LIMITS.width) return `a job may delegate only ${LIMITS.width} jobs at once`;
  const size = listJobs(store, { root: coordinator.root_job_id }).length;
  return size + width > LIMITS.jobs
    ? `a tree may have only ${LIMITS.jobs} jobs`
    : windUpReason(store, coordinator);
}

/** Acts on the delegations or questions in the result of a job that has just succeeded. */
export function delegate(store: Store, coordinator: Job): undefined {
  const { delegations = [], human_questions: questions = [] } = coordinator.result ?? {};
  const limit = limitPassed(store, coordinator, delegations.length);
  if (limit) {
    recordEvent(store, coordinator, "delegation_limit_reached", limit);
    return void continueFrom(
      store,
      coordinator,
      "None of your latest delegations or questions was taken up.",
      limit,
    );
  }
  if (questions.length > 0) return pauseTree(store, coordinator, "questions", []);

  const faults: string[] = [];
  const drafts = inOrder(delegations).flatMap((delegation) => {
    try {
      return { delegation, draft: draftFor(store, coordinator, delegation) };
    } catch (error) {
      if (!isOmhError(error)) throw error;
      faults.push(`${delegation.id}: ${error.message}`);
      return [];
    }
  });
  if (faults.length > 0) {
    recordEvent(store, coordinator, "delegation_preflight_failed", faults.join("; "));
    return void continueFrom(
      store,
      coordinator,
      `None of your delegations was started. Correct these, and send the whole set again:\n${faults.join("\n")}`,
    );
  }
  const ids = new Map<string, string>();
  for (const { delegation, draft } of drafts) {
    const { id, failure_policy, timeout, deps } = delegation;
    const after = deps.flatMap((dep) => ids.get(dep) ?? []);
    ids.set(id, insertJob(store, { ...draft, leg: { id, failure_policy, timeout, after } }).id);
  }
  const delegatedJobs = [...ids].map(([name, job]) => ({ name, job }));
  applyToJob(store, coordinator.id, { type: "delegated", legs: delegatedJobs });
}
