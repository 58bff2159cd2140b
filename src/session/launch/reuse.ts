import { OmhError } from "../../core/errors.ts";
import type { Reporter } from "../../core/reporter.ts";
import { printableLine } from "../../core/text.ts";
import type { Inspection } from "../../sandbox/backend.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { decideStep, type Step, usesAsItIs } from "../../sandbox/step.ts";
import { repairWorkspace } from "../../workspace/repair.ts";
import { withSandboxLock } from "../locks.ts";
import { updateSession } from "../migrate/current.ts";
import { readRecord, updateRecord } from "../records.ts";

function refusal({ session, plan, live }: Sandbox, because: string): OmhError {
  const { id } = session;
  return new OmhError(
    "sandbox_in_use",
    `${id} is running ${live.join(" and ")}, and its sandbox would have to restart: ${because}`,
    {
      remedy: `Stop it, which keeps its work: omh ${id} down\nOr leave it be: omh --new ${plan.stamp.facts.harness}`,
    },
  );
}

/** Leaves its connection with the sandbox, if there is one. Any doubt throws: nothing is replaced on a guess. */
export async function nextStep(
  sandbox: Sandbox,
  inspection: Inspection,
  keepsRunning: boolean,
): Promise<Step> {
  const { found } = inspection;
  let lostMount: string | undefined;
  if (found.state === "running" && found.hasWorktree) {
    const connection = await inspection.connect();
    if (!connection) return { action: "replace", because: "it has just stopped" };
    sandbox.keepSpare(connection);
    lostMount = connection.lostMount && printableLine(connection.lostMount);
  } else {
    inspection.close();
  }
  const wanted = sandbox.plan.stamp;
  const step = decideStep(found, { wanted, isInUse: sandbox.live.length > 0, keepsRunning, lostMount });
  if (step.action === "refuse") throw refusal(sandbox, step.because);
  sandbox.stamp = "stamp" in found && usesAsItIs(step) ? found.stamp : wanted;
  return step;
}

/** Whether only a failure to connect could keep the sandbox from being used as it is. */
export function looksReusable(
  { session, plan }: Sandbox,
  { found }: Inspection,
  keepsRunning: boolean,
): boolean {
  const step = decideStep(found, { wanted: plan.stamp, isInUse: true, keepsRunning });
  return step.action === "reuse" && !readRecord(session)?.unfinished;
}

async function rebuild(sandbox: Sandbox, keepsRunning: boolean, reporter: Reporter): Promise<Step> {
  const { backend, session, input } = sandbox;
  if (!readRecord(session))
    throw new OmhError("session_not_found", `${session.id} has just been removed`, {
      remedy: "List the others: omh s",
    });
  const look = async () => {
    sandbox.keepSpare(undefined);
    return nextStep(sandbox, await backend.inspect(session), keepsRunning);
  };
  let step = await look();
  if (step.action === "unpause") {
    await backend.unpause(session);
    step = await look();
  }
  const needsImage = step.action === "create" || step.action === "replace";
  const image = needsImage ? await backend.ensureImage(sandbox, reporter) : undefined;
  // A build takes minutes, in which something may have started inside.
  if (step.action === "replace") step = await look();
  if (step.action === "replace") {
    reporter.notice(`restarting the sandbox for ${session.branch}: ${step.because}`);
    sandbox.keepSpare(undefined);
    await backend.remove(session);
  }
  if (!usesAsItIs(step) || readRecord(session)?.unfinished) {
    // A remote backend cannot say that nothing runs on the files here.
    if (!usesAsItIs(step) && !backend.isRemote) await updateSession(session, false);
    await repairWorkspace(session, input.profile.settings, reporter);
    updateRecord(session, { unfinished: undefined });
  }
  if (step.action === "start") await backend.start(sandbox);
  else if (image && !usesAsItIs(step)) await backend.create(sandbox, image);
  return step;
}

/** Gets an existing session's sandbox running. With `keepsRunning`, one that runs is taken as it is. */
export async function reopen(
  sandbox: Sandbox,
  first: Inspection,
  keepsRunning: boolean,
  reporter: Reporter,
): Promise<Step> {
  const { session } = sandbox;
  let step = await nextStep(sandbox, first, keepsRunning);
  if (!usesAsItIs(step) || readRecord(session)?.unfinished) {
    step = await withSandboxLock(session, () => rebuild(sandbox, keepsRunning, reporter));
  }
  if (step.action === "rejoin") {
    reporter.notice(`${step.because}. They wait for a restart: omh ${session.id} down`);
  }
  return step;
}
