import { setTimeout as sleep } from "node:timers/promises";
import { ignored } from "../core/debug.ts";
import type { Repo } from "../core/session.ts";
import { listContainers } from "../engine/containers.ts";
import { reasonOf } from "../engine/errors.ts";
import { followEvents } from "../engine/events.ts";
import { LABEL, SANDBOX_KIND } from "../engine/labels.ts";
import { omhHome } from "../home/layout.ts";
import { engineFor } from "../session/state.ts";

const RETRY_MS = 1000;
/** A hung engine sends no events and closes nothing, so it is also asked now and then. */
const HEARTBEAT_MS = 10_000;

/** The names of the running sandboxes, or why they are not known. */
export type Sandboxes = { running: Set<string> } | { trouble: string };

export interface SandboxListener {
  onSandboxes(sandboxes: Sandboxes): void;
  /** A command in the container has ended, and may have changed files. */
  onCommandEnd(container: string): void;
}

async function followUntilLost(repo: Repo | undefined, listener: SandboxListener, signal: AbortSignal) {
  const labels = { [LABEL.kind]: SANDBOX_KIND, [LABEL.home]: omhHome() };
  const engine = await engineFor(repo);
  let wake = () => {};
  const events = await followEvents(engine, labels, ({ kind, container }) =>
    kind === "exec" ? listener.onCommandEnd(container) : wake(),
  );
  let isLost = false;
  void events.ended.then(() => {
    isLost = true;
    wake();
  });
  const heartbeat = setInterval(() => wake(), HEARTBEAT_MS);
  signal.addEventListener("abort", events.close);
  try {
    while (!isLost && !signal.aborted) {
      const woken = new Promise<void>((resolve) => (wake = resolve));
      const containers = await listContainers(engine, labels);
      listener.onSandboxes({
        running: new Set(containers.flatMap(({ running, name }) => (running ? name : []))),
      });
      await woken;
    }
    if (!signal.aborted) await listContainers(engine, labels);
  } finally {
    clearInterval(heartbeat);
    signal.removeEventListener("abort", events.close);
    events.close();
  }
}

/** Follows the engine until `signal` aborts, finding it again whenever it has gone away. */
export async function followSandboxes(
  repo: Repo | undefined,
  listener: SandboxListener,
  signal: AbortSignal,
): Promise<void> {
  while (!signal.aborted) {
    await followUntilLost(repo, listener, signal).catch((error) =>
      listener.onSandboxes({ trouble: reasonOf(error) }),
    );
    await sleep(RETRY_MS, undefined, { signal }).catch(ignored);
  }
}
