import type { Repo } from "../../core/session.ts";
import { connectDirectly } from "../../sandbox/direct-socket.ts";
import type { HeadStart } from "../../sandbox/docker/inspect.ts";
import { lastUsedSession, sessionCalled } from "../records.ts";

/** Sets the sandbox to work before the rest of omh has even loaded. Nothing is decided or reported here. */
export async function headStart(
  repo: Repo,
  idOrName: string | undefined,
  forTerminal: boolean,
): Promise<HeadStart | undefined> {
  const session = idOrName === undefined ? lastUsedSession(repo) : sessionCalled(repo, idOrName);
  if (!session) return undefined;
  const direct = forTerminal ? connectDirectly(session) : undefined;
  if (direct) return { id: session.id, connecting: direct };
  const engine = (await import("../../engine/discovery.ts")).knownEngine();
  if (!engine) return undefined;
  const connecting = (await import("../../sandbox/docker/inspect.ts")).startConnectingIfRunning(
    engine,
    session,
  );
  await Promise.allSettled([connecting]);
  return { id: session.id, url: engine.address.url, connecting };
}
