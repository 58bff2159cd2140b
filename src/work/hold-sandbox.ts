import { OmhError } from "../core/errors.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Session } from "../core/session.ts";
import { startContainer, stopContainer } from "../engine/containers.ts";
import { EngineRefusal } from "../engine/errors.ts";
import { whilePaused } from "../session/lifecycle.ts";
import { withSandboxLock } from "../session/locks.ts";
import { engineFor, liveHarnesses } from "../session/state.ts";

async function whileStopped<T>(
  session: Session,
  { wayOut, evidence }: { wayOut: string; evidence: string | undefined },
  reporter: Reporter,
  work: () => Promise<T>,
): Promise<T> {
  const engine = await engineFor(session.repo);
  return withSandboxLock(session, async () => {
    // Asked last, since a harness may have started during the wait for the lock.
    const [live] = await liveHarnesses(session);
    if (live) {
      throw new OmhError("unsupported", `the engine cannot pause ${session.id}, where ${live} is running`, {
        evidence,
        remedy: `Stop the sandbox, which keeps its files and its conversation: ${wayOut}`,
      });
    }
    reporter.notice(
      `the engine cannot pause, so ${session.id} is restarted, which ends its background programs. ` +
        "Its ports and services are back at its next launch",
    );
    await stopContainer(engine, session.container);
    return work().finally(() => startContainer(engine, session.container));
  });
}

/**
 * Runs `work`, which writes the session's files, while nothing in the sandbox runs. An engine with no cgroups
 * cannot pause, and a program can undo a stop signal, so there the sandbox is stopped and started again.
 */
export async function whileHeld<T>(
  session: Session,
  wayOut: string,
  reporter: Reporter,
  work: () => Promise<T>,
): Promise<T> {
  let hasBegun = false;
  try {
    return await whilePaused(session, () => {
      hasBegun = true;
      return work();
    });
  } catch (error) {
    if (hasBegun || !(error instanceof EngineRefusal)) throw error;
    return whileStopped(session, { wayOut, evidence: error.evidence }, reporter, work);
  }
}
