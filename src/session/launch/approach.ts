import type { Session } from "../../core/session.ts";
import { type Container, findContainer } from "../../engine/containers.ts";
import type { Engine } from "../../engine/engine.ts";
import { EngineRefusal, tolerate } from "../../engine/errors.ts";
import type { Exec } from "../../engine/exec.ts";
import { cannotEnter, knock } from "../sandbox/door.ts";

/** What the engine says of a session's container, with the way in already begun. */
export interface Approach {
  container: Container | undefined;
  exec: Exec | undefined;
}

export function knockIfRunning(engine: Engine, session: Session): Promise<Exec | undefined> {
  return knock(engine, session).catch(tolerate(404, 409));
}

export async function approach(engine: Engine, session: Session, head?: HeadStart): Promise<Approach> {
  const usable = head?.id === session.id && (head.url ?? engine.address.url) === engine.address.url;
  if (!usable)
    void head?.knocking.then(
      (exec) => exec?.close(),
      () => {},
    );
  const knocking = usable ? head.knocking : knockIfRunning(engine, session);
  const [exec] = await Promise.allSettled([knocking]);
  if (exec.status === "rejected" && !(exec.reason instanceof EngineRefusal)) throw exec.reason;
  const container = await findContainer(engine, session.container);
  if (exec.status === "fulfilled") return { container, exec: exec.value };
  if (container?.running && !container.paused) throw cannotEnter(session, exec.reason.evidence ?? "");
  return { container, exec: undefined };
}

/** A knock on the session that a launch will most likely join. */
export interface HeadStart {
  id: string;
  /** The engine that was asked. There is none for the side door. */
  url?: string;
  knocking: Promise<Exec | undefined>;
}
