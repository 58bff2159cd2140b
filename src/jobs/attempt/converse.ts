import { messageOf } from "../../core/errors.ts";
import { killPoint } from "../../core/kill-point.ts";
import { type Adapter, loadAdapter } from "../../harness/adapter.ts";
import {
  type Conversation,
  conversationFile,
  isAllowedOn,
  listAgents,
  pinConversation,
  pinnedConversation,
} from "../agents.ts";
import { Deferral, deferralFor, JobFault, Unanswered } from "../faults.ts";
import { printerFor } from "../output.ts";
import { mayDelegate, promptFor, repairPrompt } from "../prompts.ts";
import { clipped, redactAll } from "../redact.ts";
import { parseResult } from "../result.ts";
import type { Turn } from "../types.ts";
import type { Attempt } from "./attempt.ts";
import { showChanges } from "./change.ts";
import { isConversationId, restoreConversation, saveConversation } from "./conversation.ts";
import { costLimit, outOfTime, requireWithin, timeLimitMs } from "./limits.ts";
import { requireLiveLogin } from "./login.ts";
import { Meter } from "./meter.ts";
import type { JobSandbox } from "./runner.ts";
import { followTurn, type TurnEnd } from "./turn.ts";

const MOST_REPAIRS = 2;
/** The sandbox keeps a turn's time itself. This is for one that will not. */
const GRACE_MS = 15_000;
const TIMED_OUT = [124, 137];

/** The connection to a turn ended before the turn did. */
export class Unheard extends Unanswered {}

function plan(attempt: Attempt, turn: Omit<Turn, "name">, cost = attempt.job.cost): void {
  const turns = attempt.job.turns + 1;
  attempt.update({ turns, cost, turn: { ...turn, name: `${attempt.job.id}-${turns}` } });
}

async function openingPrompt(attempt: Attempt, sandbox: JobSandbox): Promise<string> {
  const { store, job } = attempt;
  const colleagues = listAgents(store).filter((agent) => isAllowedOn(agent, job.repo));
  return promptFor(
    job,
    colleagues.map(({ name, capabilities }) => `${name} (${capabilities.join(", ")})`),
    [...(sandbox.notes ?? []), ...(await showChanges(attempt, sandbox))],
  );
}

async function planFirst(attempt: Attempt, sandbox: JobSandbox, adapter: Adapter): Promise<void> {
  const { store, job } = attempt;
  requireLiveLogin(sandbox);
  const pinned = job.resumes ? pinnedConversation(store, job.agent, job.repo) : undefined;
  const isThere =
    pinned && (await restoreConversation(sandbox.guest, adapter, conversationFile(job.agent, job.repo)));
  if (pinned && !isThere)
    attempt.event("session_replaced", `${pinned.id} is no longer stored, so a new one starts`);
  const limit = timeLimitMs(job, sandbox.input.profile.settings);
  plan(attempt, {
    prompt: await openingPrompt(attempt, sandbox),
    ...(isThere && { resume: pinned.id, paid: pinned.paid }),
    repairs: 0,
    seconds: limit && limit / 1000,
  });
}

function follow(
  attempt: Attempt,
  sandbox: JobSandbox,
  adapter: Adapter,
  turn: Turn,
  meter: Meter,
): Promise<TurnEnd> {
  const { job, signal } = attempt;
  const limit = costLimit(job, sandbox.input.profile.settings);
  let isHeard = false;
  const print = printerFor(job.id, turn.name, attempt.redact);
  return attempt.within(
    turn.seconds && turn.seconds * 1000 + GRACE_MS,
    () => outOfTime(adapter.name),
    () =>
      followTurn(sandbox, adapter, turn, job.model, {
        signal,
        onLines(lines, reader) {
          if (!isHeard) attempt.wait(undefined);
          isHeard = true;
          print(lines);
          killPoint("turn-under-way");
          meter.hear(lines);
          const spent = meter.spent(reader.report());
          if (spent) attempt.spent = (job.cost ?? 0) + spent;
          if (limit) requireWithin(limit, attempt.spent ?? 0);
        },
      }),
  );
}

async function failureOf(
  sandbox: JobSandbox,
  adapter: Adapter,
  turn: Turn,
  { exit, report, stderr }: TurnEnd,
): Promise<Error | undefined> {
  if (exit === "unheard") return new Unheard(`the connection to its sandbox ended${stderr && `: ${stderr}`}`);
  if (exit === "lost")
    return new Deferral("sandbox_lost", `its sandbox stopped while ${adapter.name} was working`);
  if (turn.seconds && TIMED_OUT.includes(exit.code) && exit.seconds >= Math.floor(turn.seconds))
    return outOfTime(adapter.name);
  if (exit.code === 0 && !report.error) return undefined;
  const memory = await sandbox.explainExit?.(exit.code);
  if (memory) return new JobFault("failed", "out_of_memory", memory);
  const evidence = report.error ?? stderr;
  const failure = new JobFault(
    "failed",
    "harness_failed",
    `${adapter.name} failed with exit code ${exit.code}`,
    { evidence },
  );
  return deferralFor(adapter.name, evidence) ?? failure;
}

async function keepConversation(
  attempt: Attempt,
  sandbox: JobSandbox,
  adapter: Adapter,
  conversation: Conversation,
): Promise<void> {
  const { agent, repo } = attempt.job;
  try {
    await saveConversation(sandbox.guest, adapter, conversationFile(agent, repo));
    pinConversation(attempt.store, agent, repo, conversation);
  } catch (error) {
    attempt.event("session_not_saved", `the next job will not remember this one: ${messageOf(error)}`);
  }
}

/** Reads one turn to its end, and records either the job's result or the turn that comes next. */
async function takeTurn(attempt: Attempt, sandbox: JobSandbox, adapter: Adapter, turn: Turn): Promise<void> {
  const meter = new Meter(adapter, turn, attempt.job.model);
  killPoint("turn-planned");
  const end = await follow(attempt, sandbox, adapter, turn, meter);
  killPoint("turn-ended");
  const { exit, report } = end;
  const failure = await failureOf(sandbox, adapter, turn, end);
  const [cost, paid] = [attempt.spent ?? attempt.job.cost, meter.figure(report)];
  const seconds = turn.seconds && Math.max(1, turn.seconds - (typeof exit === "object" ? exit.seconds : 0));
  const didNothing =
    Object.keys(report.tokens).length === 0 && (!report.message || report.message === report.error);
  if (
    failure instanceof JobFault &&
    failure.code === "harness_failed" &&
    didNothing &&
    turn.resume &&
    turn.repairs === 0
  ) {
    attempt.event(
      "session_replaced",
      `${turn.resume} could not be resumed, so a new one starts: ${failure.evidence}`,
    );
    return plan(attempt, { prompt: turn.prompt, repairs: 0, seconds });
  }
  if (failure) throw failure;
  if (cost === undefined && costLimit(attempt.job, sandbox.input.profile.settings))
    attempt.event(
      "cost_unknown",
      `the cost limit cannot be kept: ${adapter.name} gave no usage that omh has a price for`,
    );

  const id = [report.session, turn.resume].find(isConversationId);
  const read = parseResult(report.message ?? "", mayDelegate(attempt.job));
  if ("result" in read) {
    if (id && attempt.job.resumes) await keepConversation(attempt, sandbox, adapter, { id, paid });
    return attempt.update({
      cost,
      turn: undefined,
      result: { ...redactAll(read.result, attempt.redact), decision: read.result.decision },
    });
  }
  const evidence = clipped(attempt.redact(read.faults.join("\n")), 2000);
  if (turn.repairs >= MOST_REPAIRS) {
    throw new JobFault(
      "failed",
      "result_invalid",
      `${attempt.job.agent} gave no valid result, even after ${MOST_REPAIRS} reminders`,
      { evidence },
    );
  }
  attempt.event("result_repair", evidence);
  const resume = adapter.args["headless-resume"] && id;
  const prompt = repairPrompt(read.faults, resume ? undefined : attempt.redact(report.message ?? ""));
  plan(
    attempt,
    { prompt, resume, paid: resume ? paid : undefined, repairs: turn.repairs + 1, seconds },
    cost,
  );
}

/** Runs the harness, from wherever the job had got to, until the job has a valid result. */
export async function converse(attempt: Attempt, sandbox: JobSandbox): Promise<void> {
  const adapter = sandbox.input.adapter ?? loadAdapter(attempt.job.runtime);
  if (!attempt.job.turn && !attempt.job.result) await planFirst(attempt, sandbox, adapter);
  while (attempt.job.turn) await takeTurn(attempt, sandbox, adapter, attempt.job.turn);
}
