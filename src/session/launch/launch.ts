import { setTimeout as sleep } from "node:timers/promises";
import { openDeclaredPorts } from "../../access/ports/declared.ts";
import { keepLogins } from "../../accounts/keeper/container.ts";
import { reapWhenDue } from "../../cleanup/reaper-clock.ts";
import { ignored } from "../../core/debug.ts";
import type { Reporter } from "../../core/reporter.ts";
import { type Session, SHELL } from "../../core/session.ts";
import { loadAdapter } from "../../harness/adapter.ts";
import { isThrowaway, may } from "../../sandbox/plan/purpose.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { usesAsItIs } from "../../sandbox/step.ts";
import { prepareProject } from "../project/prepare.ts";
import { findSession } from "../records.ts";
import { joinSession, planJoin } from "./join.ts";
import { type Launch, type LaunchRequest, needsNewSession } from "./request.ts";

/** How long an interruption waits for a session that is being made. Most that take longer are still building an image. */
const OPENING_MS = 3000;

const adapterFor = ({ harness }: LaunchRequest) => (harness === SHELL ? undefined : loadAdapter(harness));

/** A rejoin does not load this. */
const creation = () => import("./create.ts");

/** What a launch would do. It changes nothing, and its sandbox is not running. */
export async function planLaunch(request: LaunchRequest, reporter: Reporter): Promise<Launch> {
  const adapter = adapterFor(request);
  return needsNewSession(request)
    ? (await creation()).planSession(request, adapter, reporter)
    : planJoin(findSession(request.repo, request.session), request, adapter, reporter);
}

/** Gets a session's sandbox running, making the session if need be. */
async function createOrJoin(request: LaunchRequest, reporter: Reporter): Promise<Launch> {
  const adapter = adapterFor(request);
  const created = needsNewSession(request)
    ? await (await creation()).createSession(request, adapter, reporter)
    : undefined;
  return created ?? joinSession(findSession(request.repo, request.session), request, adapter, reporter);
}

/** Gives a running sandbox what its purpose calls for, before any program starts. */
async function prepare({ sandbox, step }: Launch, reporter: Reporter): Promise<void> {
  const { purpose, profile } = sandbox.input;
  // It has not started yet, and takes its login with it when it does.
  if (sandbox.backend.isRemote) return;
  if (sandbox.plan.runtime && !usesAsItIs(step))
    await (await import("./other-runtime.ts")).requireGatewayReached(sandbox);
  if (may(purpose, "stored logins")) await keepLogins(sandbox, reporter);
  if (isThrowaway(purpose)) return sandbox.finishDeferred();
  await prepareProject(sandbox, reporter);
  if (purpose.kind !== "interactive") return;
  sandbox.defer(() => openDeclaredPorts(sandbox, usesAsItIs(step)), reporter);
  sandbox.defer(() => reapWhenDue(profile.settings), reporter);
}

/** The first failure is the one to report. */
async function closingOnFailure<T>(sandbox: Sandbox, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    await sandbox.close().catch(ignored);
    throw error;
  }
}

function withThrowaway<T>(
  request: LaunchRequest,
  reporter: Reporter,
  work: (launch: Launch) => Promise<T>,
): Promise<T> {
  let opening: Promise<Launch> | undefined;
  const run = async () => {
    opening = createOrJoin({ ...request, new: true }, reporter);
    const launch = await opening;
    await prepare(launch, reporter);
    return work(launch);
  };
  return reporter.tidying(run, async () => {
    const launch = await Promise.race([
      opening?.catch(ignored),
      sleep(OPENING_MS, undefined, { ref: false }),
    ]);
    if (launch) await (await creation()).abandon(launch.sandbox);
  });
}

/**
 * Opens a sandbox for `work`, and cleans up however that ends. A session that is kept goes on running. A throwaway
 * one is discarded with all that was done in it, also when the user interrupts.
 */
export async function withSandbox<T>(
  request: LaunchRequest,
  reporter: Reporter,
  work: (launch: Launch) => Promise<T>,
): Promise<T> {
  if (isThrowaway(request.purpose)) return withThrowaway(request, reporter, work);
  const launch = await createOrJoin(request, reporter);
  const result = await closingOnFailure(launch.sandbox, async () => {
    await prepare(launch, reporter);
    return work(launch);
  });
  await launch.sandbox.close();
  return result;
}

/** The same for a job, whose use of its sandbox ends with `signal`. */
export async function openSandbox(
  request: LaunchRequest & { purpose: { kind: "job" | "review" } },
  reporter: Reporter,
  signal: AbortSignal,
): Promise<Launch> {
  const launch = await createOrJoin(request, reporter);
  const { sandbox } = launch;
  await closingOnFailure(sandbox, () => prepare(launch, reporter));
  // The gateway starts beside the harness, whose first request waits for it.
  sandbox.startDeferred();
  if (signal.aborted) await sandbox.close();
  else signal.addEventListener("abort", () => void sandbox.close());
  return launch;
}

/** An existing session's sandbox, for running commands in. One that is running is never restarted. */
export function startSandbox({ repo, id }: Session, reporter: Reporter): Promise<Sandbox> {
  const request: LaunchRequest = { repo, session: id, harness: SHELL, purpose: { kind: "command" } };
  return withSandbox(request, reporter, async ({ sandbox }) => sandbox);
}
