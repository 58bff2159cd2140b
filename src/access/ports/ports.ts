import { statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { OmhError } from "../../core/errors.ts";
import { removeFile } from "../../core/files.ts";
import type { Reporter } from "../../core/reporter.ts";
import type { Session } from "../../core/session.ts";
import { inspectContainer } from "../../engine/containers.ts";
import { askInBackground } from "../../home/background.ts";
import { withLock } from "../../home/lock.ts";
import { startSandbox } from "../../session/launch/launch.ts";
import { engineFor, sandboxState } from "../../session/state.ts";
import type { PortTask } from "./keeper.ts";
import { hasKeeper, openingMark, portFile, recordedPorts } from "./records.ts";

export interface OpenPort {
  port: number;
  hostPort: number;
  url: string;
}

const OPENING_WAIT_MS = 15_000;
const CLOSING_WAIT_MS = 2000;

async function runningSince(session: Session): Promise<string | undefined> {
  const container = await inspectContainer(await engineFor(session.repo), session.container);
  return container?.running ? container.startedAt : undefined;
}

async function listPorts(session: Session): Promise<OpenPort[]> {
  const since = await runningSince(session);
  return recordedPorts(session)
    .filter(({ sandboxStartedAt }) => sandboxStartedAt === since)
    .map(({ port, hostPort }) => ({ port, hostPort, url: `http://localhost:${hostPort}` }));
}

/** The list, once a launch that is opening ports has finished. */
export async function reportedPorts(session: Session): Promise<OpenPort[]> {
  const markedAt = () => statSync(openingMark(session), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  while (Math.abs(Date.now() - markedAt()) < OPENING_WAIT_MS) await sleep(25);
  return listPorts(session);
}

/** For a launch, in the background. A sandbox that has stopped meanwhile stays stopped. */
export async function openDeclaredPorts(session: Session, ports: number[]): Promise<void> {
  await openPorts(session, ports, undefined).finally(() => removeFile(openingMark(session)));
}

/** Ends the keepers of an earlier run of the sandbox that have not noticed its end, since they hold its ports. */
async function closeEarlier(session: Session): Promise<void> {
  const since = await runningSince(session);
  const earlier = recordedPorts(session).filter(({ sandboxStartedAt }) => sandboxStartedAt !== since);
  for (const { port } of earlier) removeFile(portFile(session, port));
  const deadline = performance.now() + CLOSING_WAIT_MS;
  while (earlier.some(hasKeeper) && performance.now() < deadline) await sleep(25);
}

/** Forwards the ports that are not forwarded yet. The sandbox must be running. */
async function openPorts(session: Session, ports: number[], at: number | undefined): Promise<OpenPort[]> {
  return withLock(`ports-${session.repo.key}-${session.id}`, async () => {
    await closeEarlier(session);
    const open = (await listPorts(session)).filter(({ hostPort }) => hostPort === (at ?? hostPort));
    const missing = ports.filter((wanted) => !open.some(({ port }) => port === wanted));
    const task: PortTask = { session, ports: missing, at };
    if (missing.length > 0)
      await askInBackground([JSON.stringify(task)], session.repo.root, "port-keeper.cjs");
    return (await listPorts(session)).filter(({ port }) => ports.includes(port));
  });
}

/** Starts the sandbox first, if it has stopped. */
export async function forwardPorts(
  session: Session,
  ports: number[],
  at: number | undefined,
  reporter: Reporter,
): Promise<OpenPort[]> {
  if ((await sandboxState(session)).state !== "up") await startSandbox(session, reporter);
  return openPorts(session, ports, at);
}

/** With no `ports`, closes them all. */
export async function closePorts(session: Session, ports: number[], dryRun: boolean): Promise<OpenPort[]> {
  const open = await reportedPorts(session);
  const unknown = ports.find((wanted) => !open.some(({ port }) => port === wanted));
  if (unknown) {
    throw new OmhError("not_found", `port ${unknown} of ${session.id} is not forwarded`, {
      remedy: `List those that are: omh ${session.id} port`,
    });
  }
  const closing = open.filter(({ port }) => ports.length === 0 || ports.includes(port));
  if (!dryRun) for (const { port } of closing) removeFile(portFile(session, port));
  return closing;
}
