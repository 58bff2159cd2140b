import { ignored } from "../core/debug.ts";
import { OmhError } from "../core/errors.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Session } from "../core/session.ts";
import { lastLines } from "../core/text.ts";
import { askInBackground, serveInBackground } from "../home/background.ts";
import { withLock } from "../home/lock.ts";
import { loadProfile } from "../profile/profile.ts";
import { call } from "../sandbox/call.ts";
import { dockerBackend } from "../sandbox/docker/backend.ts";
import { guestOf } from "../sandbox/run.ts";
import { plannedSandbox } from "../session/launch/inputs.ts";
import { startSandbox } from "../session/launch/launch.ts";
import { engineFor, sandboxState } from "../session/state.ts";
import { indexBase } from "./base-index.ts";
import { runningViewer, runViewer, stopViewer } from "./viewer.ts";

async function requireViewable(session: Session): Promise<void> {
  if (!loadProfile(session.repo).features.includes("codegraph")) {
    throw new OmhError("not_allowed", "the code graph is off in this repository", {
      remedy: "To switch it on: omh repo enable codegraph",
    });
  }
  const state = await sandboxState(session);
  if (state.state !== "unknown") return;
  throw new OmhError("engine_unreachable", `cannot tell whether ${session.id} is running`, {
    evidence: state.reason,
    remedy: "Start the container engine, or see what is wrong with it: omh doctor",
  });
}

async function bringUpToDate(session: Session, reporter: Reporter): Promise<void> {
  const sandbox = await startSandbox(session, reporter);
  const failure = (stderr: string) =>
    new OmhError("sandbox_failed", `${session.id} could not be indexed`, {
      evidence: lastLines(stderr, 8),
      remedy: `If it was started with the graph off, restart it: omh ${session.id} down\nOtherwise: omh doctor`,
    });
  await reporter.progress(`Indexing ${session.id}`, () =>
    call(guestOf(sandbox), "updateGraph", {}, { failure }),
  );
  await indexBase(sandbox.engine, sandbox.input).catch(ignored);
}

/** Indexes the session as it is now, and returns the address of its page. A dry run gives none. */
export async function showGraph(
  session: Session,
  reporter: Reporter,
  dryRun: boolean,
): Promise<string | undefined> {
  await requireViewable(session);
  if (dryRun) return undefined;
  await bringUpToDate(session, reporter);
  return withLock(
    `graph-${session.container}`,
    async () =>
      (await runningViewer(session)) ??
      askInBackground<string>([session.id, "graph", "--serve"], session.repo.root),
  );
}

/** The process that `showGraph` leaves behind. */
export function serveGraph(session: Session): Promise<void> {
  return serveInBackground<string>(async (ready) => {
    const engine = await engineFor(session.repo);
    const { input } = plannedSandbox(dockerBackend(engine), session, {
      purpose: { kind: "command" },
      profile: loadProfile(session.repo),
    });
    await runViewer(engine, input, ready);
  });
}

/** The ids of the sessions that had a page. */
export async function stopGraphs(sessions: Session[], dryRun: boolean): Promise<string[]> {
  const urls = await Promise.all(sessions.map(dryRun ? runningViewer : stopViewer));
  return sessions.filter((_, index) => urls[index]).map(({ id }) => id);
}
