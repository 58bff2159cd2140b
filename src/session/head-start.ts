import type { Repo } from "../core/session.ts";
import type { HeadStart } from "./launch/approach.ts";
import { lastUsedSession, sessionCalled } from "./records.ts";
import { knockAtSideDoor } from "./side-door.ts";

/** Sets the sandbox to work before the rest of omh has even loaded. Nothing is decided or reported here. */
export async function headStart(
  repo: Repo,
  idOrName: string | undefined,
  forTerminal: boolean,
): Promise<HeadStart | undefined> {
  const session = idOrName === undefined ? lastUsedSession(repo) : sessionCalled(repo, idOrName);
  if (!session) return undefined;
  const direct = forTerminal ? knockAtSideDoor(session) : undefined;
  if (direct) return { id: session.id, knocking: direct };
  const engine = (await import("../engine/discovery.ts")).knownEngine();
  if (!engine) return undefined;
  const knocking = (await import("./launch/approach.ts")).knockIfRunning(engine, session);
  await Promise.allSettled([knocking]);
  return { id: session.id, url: engine.address.url, knocking };
}
