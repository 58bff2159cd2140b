import { OmhError } from "../../core/errors.ts";
import type { Reporter } from "../../core/reporter.ts";
import { inspectContainer, removeContainer, unpauseContainer } from "../../engine/containers.ts";
import { awaitGreeting, connect } from "../../sandbox/connection.ts";
import { compareStamps, stampIn } from "../../sandbox/plan/stamp.ts";
import { closeConnection, type Sandbox } from "../../sandbox/sandbox.ts";
import { repairWorkspace } from "../../workspace/repair.ts";
import { withSandboxLock } from "../locks.ts";
import { updateSession } from "../migrate/current.ts";
import { readRecord, updateRecord } from "../records.ts";
import { ensureSandboxImage, lostWorktree, restartContainer, runContainer } from "./container.ts";
import { type Inspection, inspectSandbox } from "./inspect.ts";

export type Step =
  | { action: "create" | "start" | "unpause" }
  /** `because` is set when the sandbox is out of date, and the launch would not have restarted it anyway. */
  | { action: "reuse"; because?: string }
  | { action: "replace" | "rejoin"; because: string };

function refusal({ session, plan }: Sandbox, live: string[], because: string): OmhError {
  const { id } = session;
  return new OmhError(
    "sandbox_in_use",
    `${id} is running ${live.join(" and ")}, and its sandbox would have to restart: ${because}`,
    {
      remedy: `Stop it, which keeps its work: omh ${id} down\nOr leave it be: omh --new ${plan.stamp.facts.harness}`,
    },
  );
}

/** Leaves the connection on the sandbox, if there is one. Any doubt throws: nothing is replaced on a guess. */
export async function nextStep(
  sandbox: Sandbox,
  { container, exec }: Inspection,
  keepRunning: boolean,
): Promise<Step> {
  const { engine, session, plan } = sandbox;
  if (!container || lostWorktree(session, container) || !container.running) exec?.close();
  if (!container) return { action: "create" };
  if (lostWorktree(session, container))
    return { action: "replace", because: "it can no longer reach its worktree" };
  if (container.paused) return { action: "unpause" };

  if (container.running) {
    try {
      sandbox.connection = await (exec ? awaitGreeting(engine, session, exec) : connect(engine, session));
    } catch (error) {
      if ((await inspectContainer(engine, session.container))?.running) throw error;
      return { action: "replace", because: "it has just stopped" };
    }
  }
  const live = sandbox.connection?.live ?? [];
  const comparison = compareStamps(stampIn(container.labels), plan.stamp, live.length > 0);
  if (comparison.action === "reuse") return { action: container.running ? "reuse" : "start" };
  if (keepRunning && container.running) return { action: "reuse", because: comparison.because };
  if (comparison.action === "refuse") throw refusal(sandbox, live, comparison.because);
  return { action: comparison.action, because: comparison.because };
}

/** Whether only a failure to enter could keep the container from being used as it is. */
export function looksReusable(
  { session, plan }: Sandbox,
  { container }: Inspection,
  keepRunning: boolean,
): boolean {
  if (!container?.running || container.paused || lostWorktree(session, container)) return false;
  if (readRecord(session)?.unfinished) return false;
  return keepRunning || compareStamps(stampIn(container.labels), plan.stamp, true).action === "reuse";
}

const joinsAsItIs = ({ action }: Step) => action === "reuse" || action === "rejoin";

async function rebuild(sandbox: Sandbox, keepRunning: boolean, reporter: Reporter): Promise<Step> {
  const { engine, session, input } = sandbox;
  if (!readRecord(session))
    throw new OmhError("session_not_found", `${session.id} has just been removed`, {
      remedy: "List the others: omh s",
    });
  const look = async () => {
    closeConnection(sandbox);
    return nextStep(sandbox, await inspectSandbox(engine, session), keepRunning);
  };
  let step = await look();
  if (step.action === "unpause") {
    await unpauseContainer(engine, session.container);
    step = await look();
  }
  // A build takes minutes, in which something may have started inside.
  const image =
    step.action === "create" || step.action === "replace"
      ? await ensureSandboxImage(sandbox, reporter)
      : undefined;
  if (step.action === "replace") step = await look();
  if (step.action === "replace") {
    reporter.notice(`restarting the sandbox for ${session.branch}: ${step.because}`);
    closeConnection(sandbox);
    await removeContainer(engine, session.container);
  }
  if (!joinsAsItIs(step) || readRecord(session)?.unfinished) {
    if (!joinsAsItIs(step)) await updateSession(session, false);
    await repairWorkspace(session, input.profile.settings, reporter);
    updateRecord(session, { unfinished: undefined });
  }
  if (step.action === "start") await restartContainer(sandbox);
  else if (image && !joinsAsItIs(step)) await runContainer(sandbox, image);
  return step;
}

/** Gets an existing session's sandbox running. With `keepRunning`, one that runs is taken as it is. */
export async function reopen(
  sandbox: Sandbox,
  first: Inspection,
  keepRunning: boolean,
  reporter: Reporter,
): Promise<Step> {
  const { session } = sandbox;
  let step = await nextStep(sandbox, first, keepRunning);
  if (!joinsAsItIs(step) || readRecord(session)?.unfinished) {
    step = await withSandboxLock(session, () => rebuild(sandbox, keepRunning, reporter));
  }
  if (step.action === "rejoin") {
    reporter.notice(`${step.because}. They wait for a restart: omh ${session.id} down`);
  }
  return step;
}
