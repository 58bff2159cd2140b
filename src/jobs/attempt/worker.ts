import { setTimeout as sleep } from "node:timers/promises";
import { ignored } from "../../core/debug.ts";
import { killPoint } from "../../core/kill-point.ts";
import { EngineUnreachable, reasonOf } from "../../engine/errors.ts";
import { loadSettings } from "../../profile/profile.ts";
import { requireAble } from "../agents.ts";
import { Deferral, endingOf, JobFault, Unanswered } from "../faults.ts";
import { detailsOf } from "../model/job.ts";
import { NOBODY } from "../owner.ts";
import { clipped, redactAll } from "../redact.ts";
import { givesUp } from "../result.ts";
import { tryOnJob, updateJob } from "../store/jobs.ts";
import type { Ending } from "../types.ts";
import type { Attempt } from "./attempt.ts";
import { chooseCheckout, landWork, noteCheckout } from "./checkout.ts";
import { converse, Unheard } from "./converse.ts";
import { endAttempt } from "./end.ts";
import { outOfTime, timeLimitMs } from "./limits.ts";
import { watchingLogin } from "./login.ts";
import type { Runner } from "./runner.ts";
import { runnerFor } from "./runners.ts";

const ASK_AGAIN_MS = 2000;
const MOST_UNHEARD = 5;
/** Building an image or running the checks may take longer than a short limit meant for the harness. */
const LEAST_PATIENCE_MS = 30 * 60_000;

/** Every step is recorded before the next, and may be repeated, so an adopted job simply comes through here again. */
async function runAttempt(attempt: Attempt, runner: Runner): Promise<Ending> {
  const limit = timeLimitMs(attempt.job, loadSettings(attempt.job.repo));
  const patience = limit && Math.max(limit, LEAST_PATIENCE_MS);
  killPoint("claimed");
  await chooseCheckout(attempt);
  const sandbox = await attempt.within(
    patience,
    () => outOfTime("starting its sandbox"),
    () => runner.open(attempt),
  );
  killPoint("sandbox-started");
  attempt.learnSecrets(sandbox);
  await noteCheckout(attempt, sandbox);
  killPoint("session-recorded");
  await watchingLogin(attempt, sandbox, () => converse(attempt, sandbox));
  killPoint("result-recorded");
  const { action, agent, result } = attempt.job;
  if (givesUp(result))
    throw new JobFault(result.decision, `agent_${result.decision}`, `${agent} says: ${result.summary}`);
  if (action === "implement")
    await attempt.within(
      patience,
      () => outOfTime("checking its work"),
      () => landWork(attempt, sandbox),
    );
  return { state: "succeeded" };
}

/** An engine that does not answer says nothing about the job, so it is asked until it does. */
async function persist(attempt: Attempt, runner: Runner): Promise<Ending> {
  for (let unheard = 0; ; ) {
    try {
      return await runAttempt(attempt, runner);
    } catch (error) {
      attempt.signal.throwIfAborted();
      if (!(error instanceof Unanswered || error instanceof EngineUnreachable)) throw error;
      if (error instanceof Unheard && ++unheard > MOST_UNHEARD)
        throw new Deferral("sandbox_lost", error.message);
      attempt.wait(error.message);
      await sleep(error instanceof Unheard ? unheard * 200 : ASK_AGAIN_MS, undefined, {
        signal: attempt.signal,
      });
    }
  }
}

async function run(attempt: Attempt): Promise<Ending> {
  const { store, job } = attempt;
  if (!job.turn && !job.result) {
    if (!job.ephemeral) requireAble(store, job.agent, job.repo, job.action);
    const { runner } = loadSettings(job.repo).jobs;
    if (runner !== job.runner) attempt.update({ runner });
  }
  const runner = await runnerFor(attempt.job);
  // Stopping the sandbox is what ends a set-up or a check that is under way.
  const interrupt = () => void runner.stop(attempt.job, attempt.reporter).catch(ignored);
  attempt.signal.addEventListener("abort", interrupt);
  return persist(attempt, runner).finally(() => attempt.signal.removeEventListener("abort", interrupt));
}

function endingFor(attempt: Attempt, thrown: unknown): Ending {
  const ending = redactAll(endingOf(attempt.signal.aborted ? attempt.signal.reason : thrown), attempt.redact);
  if (ending.state === "succeeded") return ending;
  const { id, session, action } = attempt.job;
  const { message, evidence, remedy } = ending.fault;
  const kept = action === "implement" && session && `Its work is kept: omh ${session} diff`;
  const next = ending.state === "queued" ? [remedy] : [remedy, kept, `To run it again: omh job retry ${id}`];
  const fault = {
    ...ending.fault,
    message: clipped(message, 1000),
    evidence: evidence && clipped(evidence, 4000),
    remedy: next.filter(Boolean).join("\n") || undefined,
  };
  return { ...ending, fault };
}

/** Takes a job that this process owns to the end of its attempt, and stops its sandbox. */
export async function work(attempt: Attempt): Promise<void> {
  const { store, job } = attempt;
  let { ending } = detailsOf(job);
  if (job.state === "running" && !ending) {
    const reached = await run(attempt).catch((error) => endingFor(attempt, error));
    store.transaction(() => {
      if (tryOnJob(store, job.id, { type: "attempt_ended", ending: reached }))
        updateJob(store, job.id, { cost: attempt.spent ?? attempt.job.cost });
    });
    ending = reached;
    killPoint("ending-recorded");
  }
  attempt.abort(new Error("the attempt is over"));
  try {
    await (await runnerFor(attempt.job)).stop(attempt.job, attempt.reporter);
  } catch (error) {
    if (job.state === "running")
      attempt.event("warning", `its sandbox could not be stopped yet: ${reasonOf(error)}`);
    return endAttempt(store, job.id, ending, NOBODY);
  }
  killPoint("sandbox-stopped");
  endAttempt(store, job.id, ending);
}
