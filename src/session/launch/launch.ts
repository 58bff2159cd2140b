import { keepLogins } from "../../accounts/keeper/container.ts";
import { UsageError } from "../../core/errors.ts";
import type { Reporter } from "../../core/reporter.ts";
import { type Session, SHELL } from "../../core/session.ts";
import { loadAdapter } from "../../harness/adapter.ts";
import { closeConnection, type Sandbox } from "../../sandbox/sandbox.ts";
import { prepareProject } from "../project/prepare.ts";
import { findSession, lastUsedSession } from "../records.ts";
import { joinSession } from "./join.ts";
import { type Launch, type LaunchRequest, wantsNewSession } from "./request.ts";

export function needsNewSession(request: LaunchRequest): boolean {
  if (request.session === undefined) return wantsNewSession(request) || !lastUsedSession(request.repo);
  if (!wantsNewSession(request)) return false;
  throw new UsageError(
    `${request.session} names a session, while --new, --base, --pr, --dirty and --name each start another`,
    `Join it: omh ${request.session} ${request.harness}\nOr leave ${request.session} out.`,
  );
}

/** Gets a session's sandbox running, making the session if need be. It starts no program there. */
export async function openSandbox(request: LaunchRequest, reporter: Reporter): Promise<Launch> {
  const adapter = request.harness === SHELL ? undefined : loadAdapter(request.harness);
  const created = needsNewSession(request)
    ? await (await import("./create.ts")).createSession(request, adapter, reporter)
    : undefined;
  const launch =
    created ?? (await joinSession(findSession(request.repo, request.session), request, adapter, reporter));
  if (request.dryRun || request.scratch || request.remote) return launch;
  try {
    await keepLogins(launch.sandbox, reporter, launch.settle);
    await prepareProject(launch.sandbox, reporter, launch.settle);
  } catch (error) {
    closeConnection(launch.sandbox);
    throw error;
  }
  return launch;
}

/** An existing session's sandbox, for running commands in. One that is running is never restarted. */
export async function startSandbox(session: Session, reporter: Reporter): Promise<Sandbox> {
  const { sandbox, settle } = await openSandbox(
    { repo: session.repo, session: session.id, harness: SHELL },
    reporter,
  );
  closeConnection(sandbox);
  await settle();
  return sandbox;
}
