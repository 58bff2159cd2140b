import type { Repo, Session } from "../core/session.ts";
import { inspectContainer, listContainers, unpauseContainer } from "../engine/containers.ts";
import { connectEngine } from "../engine/discovery.ts";
import type { Engine } from "../engine/engine.ts";
import { reasonOf } from "../engine/errors.ts";
import { LABEL, SANDBOX_KIND } from "../engine/labels.ts";
import { loadSettings } from "../profile/profile.ts";
import { connect } from "../sandbox/connection.ts";
import { withSandboxLock } from "./locks.ts";

/** `unknown`, shown as `up?`, is never to be taken for `stopped`. */
export type SandboxState = { state: "up" | "stopped" } | { state: "unknown"; reason: string };

export async function engineFor(repo: Repo | undefined): Promise<Engine> {
  return connectEngine(loadSettings(repo).runtime);
}

/** One request, however many sessions there are. */
export async function sandboxStates(sessions: Session[]): Promise<SandboxState[]> {
  const [first] = sessions;
  if (!first) return [];
  const { runtime } = loadSettings(first.repo);
  try {
    const containers = await listContainers(await connectEngine(runtime), { [LABEL.kind]: SANDBOX_KIND });
    const running = new Set(containers.filter((container) => container.running).map(({ name }) => name));
    return sessions.map(({ container }) => ({ state: running.has(container) ? "up" : "stopped" }));
  } catch (error) {
    return sessions.map(() => ({ state: "unknown", reason: reasonOf(error) }));
  }
}

export async function sandboxState(session: Session): Promise<SandboxState> {
  const [state = { state: "unknown", reason: "the engine was not asked" }] = await sandboxStates([session]);
  return state;
}

/** The harnesses, and `shell`, that are running in the sandbox. It throws when it cannot tell. */
export async function liveHarnesses(session: Session): Promise<string[]> {
  const engine = await engineFor(session.repo);
  const inspect = () => inspectContainer(engine, session.container);
  const container = await inspect();
  if (!container?.running) return [];
  // Still paused once the lock is ours, it was left so by an omh that was killed.
  if (container.paused) {
    await withSandboxLock(
      session,
      async () => (await inspect())?.paused && unpauseContainer(engine, container.id),
    );
  }
  const connection = await connect(engine, session);
  connection.exec.close();
  return connection.live;
}
