import { existsSync } from "node:fs";
import type { Session } from "../core/session.ts";
import { inspectContainer } from "../engine/containers.ts";
import type { Engine } from "../engine/engine.ts";
import { reasonOf } from "../engine/errors.ts";
import { readActivity } from "../harness/activity.ts";
import { allSessions } from "../home/sessions.ts";
import { loadSettings } from "../profile/profile.ts";
import { durationMs } from "../profile/quantities.ts";
import { call, containerGuest } from "../sandbox/call.ts";
import { stopSandbox, withdrawKeysIfStopped } from "../session/lifecycle.ts";
import { readRecord } from "../session/records.ts";
import { engineFor, liveHarnesses } from "../session/state.ts";

export interface Reaping {
  container: string;
  outcome: "stopped" | "would stop" | "active" | "could not be asked";
  reason: string;
}

const ANSWER_WAIT_MS = 60_000;

/** What has gone on in a running sandbox within the last `ms`, or undefined if nothing has. It throws on any doubt. */
export async function signOfLife(engine: Engine, container: string, ms: number): Promise<string | undefined> {
  const guest = containerGuest(engine, container);
  const activity = await call(
    guest,
    "findActivity",
    { seconds: Math.ceil(ms / 1000) },
    { timeoutMs: ANSWER_WAIT_MS },
  );
  return activity === "idle" ? undefined : activity;
}

function lastEvent(session: Session): number {
  return Math.max(Date.parse(readRecord(session)?.usedAt ?? ""), readActivity(session).at ?? 0);
}

async function reap(session: Session, dryRun: boolean): Promise<Omit<Reaping, "container"> | undefined> {
  const settings = loadSettings(existsSync(session.repo.root) ? session.repo : undefined);
  const timeout = durationMs(settings.idle_timeout);
  const engine = await engineFor(session.repo);
  const container = await inspectContainer(engine, session.container);
  if (!container?.running) {
    if (!dryRun) await withdrawKeysIfStopped(engine, session);
    return undefined;
  }
  if (timeout === undefined) return { outcome: "active", reason: "idle_timeout is off" };
  if (readRecord(session)?.job && (await liveHarnesses(session)).length > 0)
    return { outcome: "active", reason: "a job is running in it" };
  const isOld = (time: number) => Date.now() - time > timeout;
  const recently = () =>
    isOld(lastEvent(session)) && isOld(Date.parse(container.startedAt)) ? undefined : "it was used lately";
  // Asked twice, because a launch may have joined while the sandbox was being looked at.
  const reason = recently() ?? (await signOfLife(engine, session.container, timeout)) ?? recently();
  if (reason) return { outcome: "active", reason };
  const stopping = await stopSandbox(session, dryRun);
  if ("reason" in stopping) throw new Error(stopping.reason);
  return { outcome: dryRun ? "would stop" : "stopped", reason: `idle for over ${settings.idle_timeout}` };
}

/** Stops this home's idle sandboxes, each by its own checkout's `idle_timeout`. It removes no work. */
export async function reapIdle(dryRun: boolean): Promise<Reaping[]> {
  const reapings = allSessions().map(async (session): Promise<Reaping[]> => {
    const result = await reap(session, dryRun).catch(
      (error) => ({ outcome: "could not be asked", reason: reasonOf(error) }) as const,
    );
    return result ? [{ container: session.container, ...result }] : [];
  });
  return (await Promise.all(reapings)).flat();
}
