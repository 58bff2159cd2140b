import { OmhError } from "../../core/errors.ts";
import type { Comment } from "../../github/comments.ts";
import type { Pull } from "../../github/pulls.ts";
import type { Permission } from "../../github/repositories.ts";
import type { Action } from "../../jobs/actions.ts";
import { isAllowedOn, listAgents } from "../../jobs/agents.ts";
import { cancelJob, retryJob } from "../../jobs/control.ts";
import { resumeJob } from "../../jobs/delegation/resume.ts";
import { enqueue } from "../../jobs/enqueue.ts";
import { findJob } from "../../jobs/store/jobs.ts";
import { taskOfPull } from "../../jobs/store/tasks.ts";
import { threadOf } from "../history.ts";
import { enqueueRequest, say } from "../outbox/outbox.ts";
import { requirePushable } from "../remote.ts";
import { firstSeen } from "../tables.ts";
import type { Watch } from "../watch.ts";
import type { Command } from "./grammar.ts";
import { helpReply } from "./replies.ts";

/** A comment by somebody who may write, with what GitHub said as it was read. */
export interface Request {
  comment: Comment;
  permission: Permission;
  /** Undefined on an issue. */
  pull: Pull | undefined;
  defaultBranch: string;
}

function requireOpen(pull: Pull | undefined): void {
  if (pull && pull.state !== "open")
    throw new OmhError("wrong_state", `this pull request is ${pull.state}`, {
      remedy: "Write the command on an open one.",
    });
}

/** A comment cannot name a lead, so it is the first of these that can implement here. */
function leadFor({ store, repo }: Watch, pull: Pull, reviewer: string): string | undefined {
  const able = listAgents(store)
    .filter((agent) => isAllowedOn(agent, repo) && agent.capabilities.includes("implement"))
    .map(({ name }) => name);
  const preferred = [taskOfPull(store, repo, pull.number)?.lead, reviewer];
  return preferred.find((name) => name && able.includes(name)) ?? able[0];
}

function startJob(watch: Watch, request: Request, action: Action, agent: string, text: string): void {
  const { store, repo, slug } = watch;
  const { comment, pull } = request;
  if (action !== "ask") requireOpen(pull);
  if (pull && action === "implement") requirePushable(pull, request.defaultBranch);
  if (pull) firstSeen(store, slug, pull.head);
  enqueue(store, {
    ...{ action, agent, repo },
    prompt: text,
    context: comment.body.replace(/\r\n?/g, "\n"),
    origin: { thread: comment.thread, comment: comment.id, author: comment.author },
    pull: pull && {
      number: pull.number,
      head: pull.head,
      fork: pull.isFork,
      branch: pull.branch,
      base: pull.base,
    },
    lead: pull && action === "review" ? leadFor(watch, pull, agent) : undefined,
  });
}

/** Writing to one pull request gives no say over the user's other jobs. */
function ownJob({ store, repo }: Watch, { comment }: Request, id: string): string {
  const job = findJob(store, id);
  if (job?.repo.key === repo.key && threadOf(store, job) === comment.thread) return job.id;
  throw new OmhError("not_found", `this pull request has no job ${id}`, {
    remedy: "`/omh status` lists its jobs.",
  });
}

/** Runs inside the comment's transaction. A refusal is an OmhError. */
export function applyCommand(
  watch: Watch,
  request: Request,
  command: Exclude<Command, { kind: "unknown" }>,
): void {
  const { store } = watch;
  const { comment, pull } = request;
  const reply = (body: string) => say(watch, comment.thread, body);
  switch (command.kind) {
    case "mistake":
      reply(command.message);
      break;
    case "help":
      reply(helpReply(watch));
      break;
    case "status":
      enqueueRequest(watch, comment.thread, { kind: "status" });
      break;
    case "merge": {
      // Any writer may have edited an admin's comment before omh saw it.
      const asker = comment.updatedAt > comment.createdAt ? "write" : request.permission;
      enqueueRequest(watch, comment.thread, { kind: "merge", head: pull?.head ?? "", asker });
      break;
    }
    case "retry":
      requireOpen(pull);
      reply(`Job \`${retryJob(store, ownJob(watch, request, command.job)).id}\` is queued again.`);
      break;
    case "cancel":
      reply(`Job \`${cancelJob(store, ownJob(watch, request, command.job)).id}\` is cancelled.`);
      break;
    case "resume": {
      requireOpen(pull);
      const { id } = resumeJob(store, ownJob(watch, request, command.job), command.verb, command.text);
      reply(`Job \`${id}\` is resumed: ${command.verb}.`);
      break;
    }
    default:
      startJob(watch, request, command.kind, command.agent, command.text);
  }
}
