import { ignored } from "../../core/debug.ts";
import type { Session } from "../../core/session.ts";
import { type Container, findContainer } from "../../engine/containers.ts";
import type { Engine } from "../../engine/engine.ts";
import { EngineRefusal, tolerate } from "../../engine/errors.ts";
import type { Exec } from "../../engine/exec.ts";
import { cannotEnter, startConnecting } from "../../sandbox/connection.ts";

/** What the engine says of a session's container, with the way in already begun. */
export interface Inspection {
  container: Container | undefined;
  exec: Exec | undefined;
}

export function startConnectingIfRunning(engine: Engine, session: Session): Promise<Exec | undefined> {
  return startConnecting(engine, session).catch(tolerate(404, 409));
}

export async function inspectSandbox(
  engine: Engine,
  session: Session,
  head?: HeadStart,
): Promise<Inspection> {
  const usable = head?.id === session.id && (head.url ?? engine.address.url) === engine.address.url;
  if (!usable) void head?.connecting.then((exec) => exec?.close(), ignored);
  const connecting = usable ? head.connecting : startConnectingIfRunning(engine, session);
  const [exec] = await Promise.allSettled([connecting]);
  if (exec.status === "rejected" && !(exec.reason instanceof EngineRefusal)) throw exec.reason;
  const container = await findContainer(engine, session.container);
  if (exec.status === "fulfilled") return { container, exec: exec.value };
  if (container?.running && !container.paused) throw cannotEnter(session, exec.reason.evidence ?? "");
  return { container, exec: undefined };
}

/** A connection, already begun, to the session that a launch will most likely join. */
export interface HeadStart {
  id: string;
  /** The engine that was asked. There is none for the direct socket. */
  url?: string;
  connecting: Promise<Exec | undefined>;
}
