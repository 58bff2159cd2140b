import { once } from "node:events";
import { watch } from "node:fs";
import { connect } from "node:net";
import { context } from "../../core/context.ts";
import { ignoredAs } from "../../core/debug.ts";
import { OmhError } from "../../core/errors.ts";
import { removeFile } from "../../core/files.ts";
import { identityOf } from "../../core/processes.ts";
import type { Session } from "../../core/session.ts";
import { inspectContainer, untilStopped } from "../../engine/containers.ts";
import type { Engine } from "../../engine/engine.ts";
import { type Forward, forwardPort } from "../../sandbox/forward.ts";
import { engineFor } from "../../session/state.ts";
import { portFile, portStore, portsFolder } from "./records.ts";

const NEIGHBOURS = 20;
const [FIRST_UNPRIVILEGED, LAST_PORT] = [1024, 65_535];

/** The same number if it is free, else one just above, else any. Port 80 is looked for at 8080. */
export function hostPortChoices(port: number, alsoWanted: number[]): number[] {
  const first = port < FIRST_UNPRIVILEGED ? port + 8000 : port;
  const near = Array.from({ length: NEIGHBOURS }, (_, step) => first + step);
  return [...near.filter((each) => each <= LAST_PORT && (each === port || !alsoWanted.includes(each))), 0];
}

/** macOS lets a listener on loopback hide one that is on every address, so there binding proves nothing. */
async function wouldHideAnother(hostPort: number): Promise<boolean> {
  if (context().platform !== "darwin" || hostPort === 0) return false;
  const socket = connect(hostPort, "127.0.0.1");
  const answers = await once(socket, "connect").then(Boolean, ignoredAs(false));
  socket.destroy();
  return answers;
}

async function listen(engine: Engine, session: Session, port: number, choices: number[]): Promise<Forward> {
  for (const choice of choices) {
    const forward = !(await wouldHideAnother(choice)) && (await forwardPort(engine, session, port, choice));
    if (forward) return forward;
  }
  throw new OmhError(
    "already_exists",
    `port ${choices[0]} of this machine is taken, or is not yours to use`,
    {
      remedy: `Let omh choose one: omh ${session.id} port ${port}`,
    },
  );
}

export interface PortTask {
  session: Session;
  ports: number[];
  at: number | undefined;
}

/** Forwards the ports until the sandbox stops, or until each of their records has been removed. */
export async function keepPorts({ session, ports, at }: PortTask, onListening: () => void): Promise<void> {
  const engine = await engineFor(session.repo);
  const container = await inspectContainer(engine, session.container);
  if (!container?.running) {
    throw new OmhError("sandbox_stopped", `${session.id} has just stopped`, {
      remedy: "Run the command again.",
    });
  }
  const forwards = new Map<number, Forward>();
  for (const port of ports) {
    const forward = await listen(engine, session, port, at ? [at] : hostPortChoices(port, ports));
    const record = { port, hostPort: forward.hostPort, pid: process.pid, identity: identityOf(process.pid) };
    portStore.write(portFile(session, port), { ...record, sandboxStartedAt: container.startedAt });
    forwards.set(port, forward);
  }
  const isOurs = (port: number) => portStore.read(portFile(session, port))?.pid === process.pid;
  const allClosed = new Promise<void>((resolve) => {
    watch(portsFolder(session), () => {
      for (const [port, forward] of [...forwards].filter(([each]) => !isOurs(each))) {
        forward.close();
        forwards.delete(port);
      }
      if (forwards.size === 0) resolve();
    });
  });
  onListening();
  await Promise.race([allClosed, untilStopped(engine, container.id, container.startedAt)]);
  for (const port of ports.filter(isOurs)) removeFile(portFile(session, port));
}
