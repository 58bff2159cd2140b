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
import { showChanges } from "./change.ts";
import { isConversationId, restoreConversation, saveConversation } from "./conversation.ts";
import { costLimit, outOfTime, requireWithin, timeLimitMs } from "./limits.ts";
import { requireLiveLogin } from "./login.ts";
import { Meter } from "./meter.ts";
import type { Workplace } from "./runner.ts";
import type { Shift } from "./shift.ts";
import { followTurn, type TurnEnd } from "./turn.ts";

const MOST_REPAIRS = 2;
/** The sandbox keeps a turn's time itself. This is for one that will not. */
const GRACE_MS = 15_000;
const TIMED_OUT = [124, 137];

/** The connection to a turn ended before the turn did. */
export class Unheard extends Unanswered {}

function plan(shift: Shift, turn: Omit<Turn, "name">, cost = shift.job.cost): void {
  const turns = shift.job.turns + 1;
  shift.update({ turns, cost, turn: { ...turn, name: `${shift.job.id}-${turns}` } });
}

async function openingPrompt(shift: Shift, place: Workplace): Promise<string> {
  const { store, job } = shift;
  const colleagues = listAgents(store).filter((agent) => isAllowedOn(agent, job.repo));
  return promptFor(
    job,
    colleagues.map(({ name, capabilities }) => `${name} (${capabilities.join(", ")})`),
    [...(place.notes ?? []), ...(await showChanges(shift, place))],
  );
}

async function planFirst(shift: Shift, place: Workplace, adapter: Adapter): Promise<void> {
  const { store, job } = shift;
  requireLiveLogin(place);
  const pinned = job.resumes ? pinnedConversation(store, job.agent, job.repo) : undefined;
  const isThere =
    pinned && (await restoreConversation(place.exec, adapter, conversationFile(job.agent, job.repo)));
  if (pinned && !isThere)
    shift.event("session_replaced", `${pinned.id} is no longer stored, so a new one starts`);
  const limit = timeLimitMs(job, place.input.profile.settings);
  plan(shift, {
    prompt: await openingPrompt(shift, place),
    ...(isThere && { resume: pinned.id, paid: pinned.paid }),
    repairs: 0,
    seconds: limit && limit / 1000,
  });
}

function follow(
  shift: Shift,
  place: Workplace,
  adapter: Adapter,
  turn: Turn,
  meter: Meter,
): Promise<TurnEnd> {
  const { job, signal } = shift;
  const limit = costLimit(job, place.input.profile.settings);
  let isHeard = false;
  const print = printerFor(job.id, turn.name, shift.redact);
  return shift.within(
    turn.seconds && turn.seconds * 1000 + GRACE_MS,
    () => outOfTime(adapter.name),
    () =>
      followTurn(place, adapter, turn, job.model, {
        signal,
        onLines(lines, reader) {
          if (!isHeard) shift.wait(undefined);
          isHeard = true;
          print(lines);
          killPoint("turn-under-way");
          meter.hear(lines);
          const spent = meter.spent(reader.report());
          if (spent) shift.spent = (job.cost ?? 0) + spent;
          if (limit) requireWithin(limit, shift.spent ?? 0);
        },
      }),
  );
}

async function failureOf(
  place: Workplace,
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
  const memory = await place.explainExit?.(exit.code);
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
  shift: Shift,
  place: Workplace,
  adapter: Adapter,
  conversation: Conversation,
): Promise<void> {
  const { agent, repo } = shift.job;
  try {
    await saveConversation(place.exec, adapter, conversationFile(agent, repo));
    pinConversation(shift.store, agent, repo, conversation);
  } catch (error) {
    shift.event("session_not_saved", `the next job will not remember this one: ${messageOf(error)}`);
  }
}

/** Reads one turn to its end, and records either the job's result or the turn that comes next. */
async function takeTurn(shift: Shift, place: Workplace, adapter: Adapter, turn: Turn): Promise<void> {
  const meter = new Meter(adapter, turn, shift.job.model);
  killPoint("turn-planned");
  const end = await follow(shift, place, adapter, turn, meter);
  killPoint("turn-ended");
  const { exit, report } = end;
  const failure = await failureOf(place, adapter, turn, end);
  const [cost, paid] = [shift.spent ?? shift.job.cost, meter.figure(report)];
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
    shift.event(
      "session_replaced",
      `${turn.resume} could not be resumed, so a new one starts: ${failure.evidence}`,
    );
    return plan(shift, { prompt: turn.prompt, repairs: 0, seconds });
  }
  if (failure) throw failure;
  if (cost === undefined && costLimit(shift.job, place.input.profile.settings))
    shift.event(
      "cost_unknown",
      `the cost limit cannot be kept: ${adapter.name} gave no usage that omh has a price for`,
    );

  const id = [report.session, turn.resume].find(isConversationId);
  const read = parseResult(report.message ?? "", mayDelegate(shift.job));
  if ("result" in read) {
    if (id && shift.job.resumes) await keepConversation(shift, place, adapter, { id, paid });
    return shift.update({
      cost,
      turn: undefined,
      result: { ...redactAll(read.result, shift.redact), decision: read.result.decision },
    });
  }
  const evidence = clipped(shift.redact(read.faults.join("\n")), 2000);
  if (turn.repairs >= MOST_REPAIRS) {
    throw new JobFault(
      "failed",
      "result_invalid",
      `${shift.job.agent} gave no valid result, even after ${MOST_REPAIRS} reminders`,
      { evidence },
    );
  }
  shift.event("result_repair", evidence);
  const resume = adapter.args["headless-resume"] && id;
  const prompt = repairPrompt(read.faults, resume ? undefined : shift.redact(report.message ?? ""));
  plan(shift, { prompt, resume, paid: resume ? paid : undefined, repairs: turn.repairs + 1, seconds }, cost);
}

/** Runs the harness, from wherever the job had got to, until the job has a valid result. */
export async function converse(shift: Shift, place: Workplace): Promise<void> {
  const adapter = place.input.adapter ?? loadAdapter(shift.job.runtime);
  if (!shift.job.turn && !shift.job.result) await planFirst(shift, place, adapter);
  while (shift.job.turn) await takeTurn(shift, place, adapter, shift.job.turn);
}
