import { allDone } from "../../core/all-done.ts";
import type { Reporter } from "../../core/reporter.ts";
import { type Session, SHELL } from "../../core/session.ts";
import { rememberEngine } from "../../engine/discovery.ts";
import { openGateway } from "../../gateway/gateway.ts";
import { type Adapter, loadAdapter } from "../../harness/adapter.ts";
import { closeConnection, type Sandbox } from "../../sandbox/sandbox.ts";
import { repairWorkspace } from "../../workspace/repair.ts";
import { requireHere } from "../away.ts";
import { withSandboxLock } from "../locks.ts";
import { currentLedger, needsUpdate } from "../migrate/current.ts";
import { MustStop } from "../migrate/format-1.ts";
import { readRecord, updateRecord } from "../records.ts";
import { engineFor } from "../state.ts";
import { stageProfile } from "./container.ts";
import { plannedSandbox, profileFor } from "./inputs.ts";
import { inspectSandbox } from "./inspect.ts";
import { refreshFiles } from "./refresh-files.ts";
import type { Launch, LaunchRequest } from "./request.ts";
import { looksReusable, nextStep, reopen } from "./reuse.ts";

async function refresh(sandbox: Sandbox, reporter: Reporter): Promise<Launch["settle"]> {
  const gateway = openGateway(sandbox.engine, sandbox.input);
  await allDone([gateway, stageProfile(sandbox), refreshFiles(sandbox, reporter)]);
  return gateway;
}

async function readyFiles(sandbox: Sandbox, reporter: Reporter): Promise<Launch> {
  const { session, input } = sandbox;
  await withSandboxLock(session, () => repairWorkspace(session, input.profile.settings, reporter));
  updateRecord(session, { unfinished: undefined });
  await refreshFiles(sandbox, reporter);
  return { sandbox, step: { action: "reuse" }, settle: async () => {} };
}

/** Launches into a session that exists. With no adapter named, it keeps the harness that the session has. */
export async function joinSession(
  session: Session,
  request: LaunchRequest,
  named: Adapter | undefined,
  reporter: Reporter,
): Promise<Launch> {
  if (!request.remote) requireHere(session);
  if (!request.dryRun && needsUpdate(session) && !readRecord(session)?.away) {
    await currentLedger(session).catch((error) => {
      // Its agent can still be rejoined, and a restart migrates it.
      if (!(error instanceof MustStop)) throw error;
    });
  }
  const engine = await engineFor(request.repo);
  const first = await inspectSandbox(engine, session, request.head);
  let sandbox: Sandbox | undefined;
  try {
    const record = readRecord(session);
    const adapter = named ?? (record && record.harness !== SHELL ? loadAdapter(record.harness) : undefined);
    const account = request.account ?? (record?.harness === adapter?.name ? record?.account : undefined);
    const profile = await profileFor(request, reporter);
    sandbox = plannedSandbox(engine, session, { ...request, profile, adapter, account, seat: record?.seat });
    if (request.dryRun) {
      const step = await nextStep(sandbox, first, !named);
      closeConnection(sandbox);
      return { sandbox, step, settle: async () => {} };
    }
    rememberEngine(engine, profile.settings.runtime);
    if (request.remote) {
      first.exec?.close();
      return await readyFiles(sandbox, reporter);
    }
    // The usual case is dealt with while the engine is still connecting.
    const early = looksReusable(sandbox, first, !named) ? await refresh(sandbox, reporter) : undefined;
    const step = await reopen(sandbox, first, !named, reporter);
    return {
      sandbox,
      step,
      settle: (step.action === "reuse" && early) || (await refresh(sandbox, reporter)),
    };
  } catch (error) {
    first.exec?.close();
    if (sandbox) closeConnection(sandbox);
    throw error;
  }
}
