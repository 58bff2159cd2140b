import { allDone } from "../../core/all-done.ts";
import type { Reporter } from "../../core/reporter.ts";
import { type Session, SHELL } from "../../core/session.ts";
import { rememberEngine } from "../../engine/discovery.ts";
import { type Adapter, loadAdapter } from "../../harness/adapter.ts";
import type { Backend, Inspection } from "../../sandbox/backend.ts";
import type { Purpose } from "../../sandbox/plan/purpose.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { type Step, usesAsItIs } from "../../sandbox/step.ts";
import { requireHere } from "../away.ts";
import { currentLedger, needsUpdate } from "../migrate/current.ts";
import { MustStop } from "../migrate/format-1.ts";
import { readRecord } from "../records.ts";
import { backendFor, plannedSandbox, trustedProfile } from "./inputs.ts";
import { refreshFiles } from "./refresh-files.ts";
import type { Launch, LaunchRequest } from "./request.ts";
import { looksReusable, nextStep, reopen } from "./reuse.ts";

/** With no adapter named, it keeps the harness that the session has. */
async function planFor(
  backend: Backend,
  session: Session,
  request: LaunchRequest,
  named: Adapter | undefined,
  profiling: ReturnType<typeof trustedProfile>,
): Promise<Sandbox> {
  const profile = await profiling;
  const record = readRecord(session);
  const adapter = named ?? (record && record.harness !== SHELL ? loadAdapter(record.harness) : undefined);
  const account = request.account ?? (record?.harness === adapter?.name ? record?.account : undefined);
  const purpose: Purpose = record?.seat
    ? { kind: "review", seat: record.seat, job: record.job }
    : request.purpose;
  return plannedSandbox(backend, session, { harness: request.harness, purpose, profile, adapter, account });
}

/** Returns what starts the gateway. */
async function refresh(sandbox: Sandbox, reporter: Reporter): Promise<() => Promise<void>> {
  const { backend } = sandbox;
  const [startGateway] = await allDone([
    backend.grantNetwork(sandbox),
    backend.refresh(sandbox),
    refreshFiles(sandbox, reporter),
  ]);
  return startGateway;
}

async function migrate(session: Session): Promise<void> {
  if (!needsUpdate(session) || readRecord(session)?.away) return;
  await currentLedger(session).catch((error) => {
    // Its agent can still be rejoined, and a restart migrates it.
    if (!(error instanceof MustStop)) throw error;
  });
}

export async function planJoin(
  session: Session,
  request: LaunchRequest,
  named: Adapter | undefined,
  reporter: Reporter,
): Promise<Launch> {
  requireHere(session);
  const backend = await backendFor(request);
  const inspection = await backend.inspect(session);
  try {
    const sandbox = await planFor(
      backend,
      session,
      request,
      named,
      trustedProfile(session.repo, reporter, true),
    );
    return { sandbox, step: await nextStep(sandbox, inspection, !named) };
  } finally {
    inspection.close();
  }
}

/** A rejoin starts nothing, so it does not wait to find out. */
function mayReadStaleFiles(
  { backend, engine, input, live }: Sandbox,
  step: Step,
  keepsRunning: boolean,
): boolean {
  if (backend.isRemote || !engine.facts.inVirtualMachine) return false;
  const startsHarness = !keepsRunning && !live.includes(input.adapter?.name ?? SHELL);
  return !usesAsItIs(step) || startsHarness;
}

async function enter(
  sandbox: Sandbox,
  inspection: Inspection,
  keepsRunning: boolean,
  reporter: Reporter,
): Promise<Launch> {
  // The usual case is dealt with while the engine is still connecting.
  const early = looksReusable(sandbox, inspection, keepsRunning) && (await refresh(sandbox, reporter));
  const step = await reopen(sandbox, inspection, keepsRunning, reporter);
  sandbox.defer((step.action === "reuse" && early) || (await refresh(sandbox, reporter)), reporter);
  if (mayReadStaleFiles(sandbox, step, keepsRunning))
    await (await import("./fresh-share.ts")).requireFreshShare(sandbox);
  return { sandbox, step };
}

/** Launches into a session that exists. */
export async function joinSession(
  session: Session,
  request: LaunchRequest,
  named: Adapter | undefined,
  reporter: Reporter,
): Promise<Launch> {
  if (!request.backend?.isRemote) requireHere(session);
  await migrate(session);
  const backend = await backendFor(request);
  const inspection = await backend.inspect(session);
  let sandbox: Sandbox | undefined;
  try {
    sandbox = await planFor(backend, session, request, named, trustedProfile(session.repo, reporter));
    rememberEngine(backend.engine, sandbox.input.profile.settings.runtime);
    return await enter(sandbox, inspection, !named, reporter);
  } catch (error) {
    inspection.close();
    await sandbox?.close();
    throw error;
  }
}
