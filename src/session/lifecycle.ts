import { dirname } from "node:path";
import { isOmhError } from "../core/errors.ts";
import { removeAll, removeFile } from "../core/files.ts";
import { silentReporter } from "../core/reporter.ts";
import type { Session } from "../core/session.ts";
import {
  inspectContainer,
  listContainers,
  pauseContainer,
  stopContainer,
  unpauseContainer,
} from "../engine/containers.ts";
import type { Engine } from "../engine/engine.ts";
import { EngineRefusal, reasonOf } from "../engine/errors.ts";
import { sessionLabels } from "../engine/labels.ts";
import { closeGateway } from "../gateway/gateway.ts";
import { readGrant, revokeGrant, tokensFile } from "../gateway/grants.ts";
import { trafficFile } from "../gateway/traffic.ts";
import { discardTree } from "../home/trash.ts";
import { maskNotesOf } from "../memory/launch/mask.ts";
import { removeFromEngine } from "../sandbox/docker/remove.ts";
import { recordForCheckout } from "../secrets/checkout.ts";
import { withSandboxLock } from "./locks.ts";
import { readRecord } from "./records.ts";
import { engineFor } from "./state.ts";

export type Stopping =
  | { outcome: "stopped" | "already stopped" | "would stop" }
  | { outcome: "could not be asked" | "would not stop"; reason: string };

/** The sandbox and whatever else carries the session's label, such as its services. */
const containersOf = (engine: Engine, session: Session) => listContainers(engine, sessionLabels(session));

/** A pod that is working on the session still needs them. */
async function withdrawKeys(engine: Engine, session: Session): Promise<void> {
  if (!readRecord(session)?.away) await closeGateway(engine, session, "stopped");
}

/** For a sandbox that stopped without omh, as in a reboot. One that this engine lacks may be running on another. */
export async function withdrawKeysIfStopped(engine: Engine, session: Session): Promise<void> {
  if (!readGrant(session)) return;
  await withSandboxLock(session, async () => {
    const container = await inspectContainer(engine, session.container);
    if (container && !container.running) await withdrawKeys(engine, session);
  });
}

/** Stops the session's containers. The work, being on the host, is not touched. */
export async function stopSandbox(session: Session, dryRun = false): Promise<Stopping> {
  try {
    const engine = await engineFor(session.repo);
    const running = async () =>
      (await containersOf(engine, session)).filter((container) => container.running);
    const wasRunning = (await running()).length > 0;
    if (dryRun) return { outcome: wasRunning ? "would stop" : "already stopped" };
    await withSandboxLock(session, async () => {
      await Promise.all((await running()).map(({ id }) => stopContainer(engine, id)));
      await withdrawKeys(engine, session);
    });
    if (wasRunning) maskNotesOf(session, readRecord(session)?.createdAt);
    return { outcome: wasRunning ? "stopped" : "already stopped" };
  } catch (error) {
    return {
      outcome: error instanceof EngineRefusal ? "would not stop" : "could not be asked",
      reason: reasonOf(error),
    };
  }
}

/** Returns how to let it go on, or undefined if it is not running. */
async function pause(engine: Engine, session: Session): Promise<(() => Promise<void>) | undefined> {
  const container = await inspectContainer(engine, session.container);
  if (!container?.running) return undefined;
  if (!container.paused) await pauseContainer(engine, container.id);
  return () => unpauseContainer(engine, container.id);
}

/** Runs `work` while nothing in the sandbox can write, and no launch can start it. It throws on `up?`. */
export async function whilePaused<T>(session: Session, work: (isRunning: boolean) => Promise<T>): Promise<T> {
  const engine = await engineFor(session.repo);
  return withSandboxLock(session, async () => {
    const resume = await pause(engine, session);
    return work(resume !== undefined).finally(resume);
  });
}

/** A sandbox that cannot be paused or asked is taken to be running. */
async function tryToPause(session: Session): Promise<(() => Promise<void>) | undefined> {
  try {
    return await pause(await engineFor(session.repo), session);
  } catch (error) {
    if (!isOmhError(error)) throw error;
    return async () => {};
  }
}

/** For work that must not wait for an engine, and that checks for itself whether the sandbox has moved. */
export function whilePausedIfPossible<T>(
  session: Session,
  work: (isRunning: boolean) => Promise<T>,
): Promise<T> {
  return withSandboxLock(session, async () => {
    const resume = await tryToPause(session);
    return work(resume !== undefined).finally(resume);
  });
}

/** The last step of a removal. The keys in its grant go whether or not the engine could be asked. */
export async function forgetSession(session: Session): Promise<void> {
  revokeGrant(session);
  for (const path of [dirname(tokensFile(session)), trafficFile(session)]) removeAll(path);
  // A session that has lost or damaged its records can still be removed.
  await recordForCheckout(session, silentReporter)
    .then(() => maskNotesOf(session, readRecord(session)?.createdAt))
    .catch((error) => isOmhError(error) || Promise.reject(error));
  await discardTree(session.run);
  removeFile(session.record);
}

export interface Removal {
  /** Why the container and its volumes are, or may be, still there. */
  stayed?: string;
}

/**
 * Removes a session, unless `mayGo` says no: that is asked while the sandbox is paused. `removeWork` runs once the
 * container has gone, and the session is forgotten only if that succeeds. An engine that cannot be asked does not stop it.
 */
export async function removeSandbox(
  session: Session,
  mayGo: () => Promise<boolean>,
  removeWork: () => Promise<void>,
): Promise<Removal | undefined> {
  return withSandboxLock(session, async () => {
    const resume = await tryToPause(session);
    let isGoing = false;
    try {
      isGoing = await mayGo();
    } finally {
      if (!isGoing) await resume?.();
    }
    if (!isGoing) return undefined;
    const stayed = await engineFor(session.repo)
      .then((engine) => removeFromEngine(engine, session))
      .then(() => undefined, reasonOf);
    await removeWork();
    await forgetSession(session);
    return { stayed };
  });
}
