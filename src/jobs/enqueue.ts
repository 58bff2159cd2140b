import { isOmhError, OmhError, UsageError } from "../core/errors.ts";
import type { Secrets } from "../secrets/secrets.ts";
import { checkoutSecrets } from "../session/secrets.ts";
import type { Action } from "./actions.ts";
import { type Agent, requireAble, templateOf } from "./agents.ts";
import { isTerminal, type Task } from "./model/task.ts";
import { clipped, scrub } from "./redact.ts";
import { withObjections } from "./reviews.ts";
import type { Store } from "./store/database.ts";
import { insertJob, listJobs, type NewJob, updateJob } from "./store/jobs.ts";
import { createTask, findTask, requireTask, taskOfPull } from "./store/tasks.ts";
import type { Job, Pull } from "./types.ts";

type Passed =
  "action" | "agent" | "repo" | "prompt" | "context" | "lead" | "pull" | "base" | "origin" | "model";

export interface JobRequest extends Pick<Job, Passed | "time_limit" | "cost_limit"> {
  /** A task to carry on, or the name of a new one. With a pull request, its task is found by itself. */
  task?: string;
  /** A second request with the same key returns the first one's job. */
  key?: string;
}

/** A prompt reaches its harness as one argument, which Linux limits to 128 KiB. */
export const LONGEST_PROMPT = 80_000;

export function requirePrompt(prompt: string, action: Action): void {
  if (!prompt.trim() && action !== "review")
    throw new UsageError("the prompt is empty", "Say what the agent should do.");
  if (Buffer.byteLength(prompt) > LONGEST_PROMPT || prompt.includes("\0")) {
    throw new UsageError(
      `a prompt must be text of at most ${LONGEST_PROMPT} bytes`,
      "Commit the long part as a file, and name that in the prompt.",
    );
  }
}

export function requireNoFork({ number, fork }: Pick<Pull, "number" | "fork">): void {
  if (!fork) return;
  throw new OmhError("unsupported", `pull request ${number} comes from a fork, so it can only be reviewed`, {
    remedy: "Push its commits to a branch of this repository, and open a pull request from that.",
  });
}

type FromAgent = Pick<NewJob, "agent" | "runtime" | "policy" | "model" | "template" | "seat" | "resumes">;

/** A seat has no harness session, so that nothing in the code it reads can reach a later job. */
export function partsFrom(
  agent: Agent,
  { action, pull, model }: Pick<Job, "action" | "pull" | "model">,
): FromAgent {
  if (pull && action === "implement") requireNoFork(pull);
  const seat = agent.policy === "read-only" || Boolean(pull?.fork);
  return {
    ...{ agent: agent.name, runtime: agent.runtime, policy: agent.policy },
    model: model ?? agent.model,
    template: templateOf(agent),
    seat,
    resumes: !agent.fresh && !seat,
  };
}

function requireLead(store: Store, { agent, lead, repo }: JobRequest, usual = agent): string {
  try {
    return requireAble(store, lead ?? usual, repo, "implement").name;
  } catch (error) {
    if (!isOmhError(error)) throw error;
    throw new OmhError(
      "not_allowed",
      `a review needs a lead that can make the changes it asks for, and ${error.message}`,
      {
        remedy: "Name an agent that can implement here: --lead <name>. List them: omh agent list",
      },
    );
  }
}

function existingTask(store: Store, { task: id, repo, pull, action }: JobRequest): Task | undefined {
  if (id === undefined) {
    const task = pull && taskOfPull(store, repo, pull.number);
    return task && !isTerminal(task) ? task : undefined;
  }
  if (!/^\w[\w.-]{0,63}$/.test(id))
    throw new UsageError(
      `a task cannot be called ${id}`,
      "Use up to 64 letters, digits, dots, dashes and underscores.",
    );
  const task = action === "implement" ? findTask(store, repo, id) : requireTask(store, repo, id);
  if (task && action === "implement" && isTerminal(task))
    throw new OmhError("wrong_state", `the task ${id} is ${task.state}`, {
      evidence: task.why,
      remedy: "Start another: leave --task out, or give a new name.",
    });
  return task;
}

function newTask(store: Store, job: Job, name: string | undefined, secrets: Secrets): Task {
  const { repo, pull, prompt } = job;
  let id = name ?? `t${job.id.slice(1)}`;
  while (findTask(store, repo, id)) id += "x";
  const title = clipped(
    scrub(secrets.redact(prompt)).trim().split(/\r?\n/)[0] || `Pull request ${pull?.number}`,
    72,
  );
  return createTask(store, {
    id,
    repo,
    title,
    pull: pull?.number,
    lead: job.lead ?? job.agent,
  });
}

/** Checks a request and queues its job. It joins the caller's transaction, and a refusal leaves nothing behind. */
export function enqueue(store: Store, request: JobRequest): Job {
  return store.transaction(() => {
    const { task: name, ...given } = request;
    const { action, repo, key, pull } = request;
    const [earlier] = key === undefined ? [] : listJobs(store, { key });
    if (earlier) return earlier;
    const task = existingTask(store, request);
    const answered = task && action === "implement" ? listJobs(store, { repo, task: task.id }) : [];
    const secrets = checkoutSecrets(repo);
    const prompt = withObjections(secrets.withMarks(request.prompt), answered, LONGEST_PROMPT);
    requirePrompt(prompt, action);
    const agent = requireAble(store, request.agent, repo, action);
    const parts = partsFrom(agent, request);
    const usualLead = name && !agent.capabilities.includes("implement") ? task?.lead : undefined;
    const lead = action === "review" ? requireLead(store, request, usualLead) : undefined;
    const job = insertJob(store, { ...given, ...parts, prompt, lead, depth: 0, task_id: task?.id });
    const needsTask = !task && (action === "implement" || (action === "review" && pull));
    return needsTask ? updateJob(store, job.id, { task_id: newTask(store, job, name, secrets).id }) : job;
  });
}
