import { ignored } from "../../core/debug.ts";
import type { Session } from "../../core/session.ts";
import { type Container, findContainer, inspectContainer } from "../../engine/containers.ts";
import type { Engine } from "../../engine/engine.ts";
import { EngineRefusal, tolerate } from "../../engine/errors.ts";
import type { Exec } from "../../engine/exec.ts";
import type { Found, Inspection } from "../backend.ts";
import { awaitGreeting, cannotEnter, connect, startConnecting } from "../connection.ts";
import { stampIn } from "../plan/stamp.ts";
import { hasWorktree } from "./worktree-label.ts";

/** A connection, already begun, to the session that a launch will most likely join. */
export interface HeadStart {
  id: string;
  /** The engine that was asked. There is none for the direct socket. */
  url?: string;
  connecting: Promise<Exec | undefined>;
}

export function startConnectingIfRunning(engine: Engine, session: Session): Promise<Exec | undefined> {
  return startConnecting(engine, session).catch(tolerate(404, 409));
}

function connectingTo(engine: Engine, session: Session, head?: HeadStart): Promise<Exec | undefined> {
  if (head?.id === session.id && (head.url ?? engine.address.url) === engine.address.url)
    return head.connecting;
  void head?.connecting.then((exec) => exec?.close(), ignored);
  return startConnectingIfRunning(engine, session);
}

function foundIn(session: Session, container: Container | undefined): Found {
  if (!container) return { state: "absent" };
  const runningState = container.running ? "running" : "stopped";
  return {
    state: container.paused ? "paused" : runningState,
    stamp: stampIn(container.labels),
    hasWorktree: hasWorktree(session, container),
  };
}

/** The connection is begun first, because the engine takes longer over that than omh does over the plan. */
export async function inspectSandbox(
  engine: Engine,
  session: Session,
  head?: HeadStart,
): Promise<Inspection> {
  const [begun] = await Promise.allSettled([connectingTo(engine, session, head)]);
  if (begun.status === "rejected" && !(begun.reason instanceof EngineRefusal)) throw begun.reason;
  const found = foundIn(session, await findContainer(engine, session.container));
  if (begun.status === "rejected" && found.state === "running")
    throw cannotEnter(session, begun.reason.evidence ?? "");
  const exec = begun.status === "fulfilled" ? begun.value : undefined;
  return {
    found,
    async connect() {
      try {
        return await (exec ? awaitGreeting(engine, session, exec) : connect(engine, session));
      } catch (error) {
        if ((await inspectContainer(engine, session.container))?.running) throw error;
        return undefined;
      }
    },
    close: () => exec?.close(),
  };
}
