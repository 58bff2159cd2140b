import { closeSync, constants, fstatSync, openSync } from "node:fs";
import { connect, type Socket } from "node:net";
import { join } from "node:path";
import { Readable } from "node:stream";
import { context } from "../core/context.ts";
import { ignored } from "../core/debug.ts";
import { removeFile } from "../core/files.ts";
import { afterSilence } from "../core/patience.ts";
import type { Mount } from "../core/sandbox.ts";
import type { Session } from "../core/session.ts";
import type { Exec } from "../engine/exec.ts";
import { parseGreeting } from "./protocol/entry.ts";

// Where the sandbox shares the host's kernel, a terminal rejoins through a socket. The engine's exec takes ten
// times as long, and remains the way in whenever this one does not answer.

const INSIDE = "/omh/direct";
const O_PATH = 0o10000000;
/** On a busy machine the engine would be slower still, so only a paused sandbox is given up on early. */
const PATIENCE_MS = { paused: 1000, busy: 15_000 };
const HANGUP = 129;

const folderOf = ({ run }: Session) => join(run, "direct");

export const directSocketMount = (session: Session): Mount => ({
  kind: "bind",
  source: folderOf(session),
  target: INSIDE,
});

/** With nofork, `enter` has the socket itself, so that closes as soon as the program ends. */
export const DIRECT_SOCKET_DAEMON = [
  ...["socat", `UNIX-LISTEN:${INSIDE}/socket,fork,unlink-early`],
  `EXEC:/omh/bin/enter ${INSIDE},nofork,stderr`,
];

/** The agent can write that folder, so the socket is pinned first: a link must not lead omh to another. */
function dial(session: Session): Socket | undefined {
  try {
    const pinned = openSync(join(folderOf(session), "socket"), O_PATH | constants.O_NOFOLLOW);
    const socket = fstatSync(pinned).isSocket() ? connect(`/proc/self/fd/${pinned}`) : undefined;
    closeSync(pinned);
    return socket;
  } catch (error) {
    ignored(error);
    return undefined;
  }
}

/** images/guest/enter leaves a file named for its pid, unless the program was still running. */
async function statusOf(session: Session, pid: string): Promise<number> {
  const { readUntrusted } = await import("../core/untrusted.ts");
  const status = /^\d{1,3}\n$/.exec(`${readUntrusted(folderOf(session), pid)}`)?.[0];
  removeFile(join(folderOf(session), pid));
  return status ? Number(status) : HANGUP;
}

async function isPaused({ container }: Session): Promise<boolean> {
  const engine = (await import("../engine/discovery.ts")).knownEngine();
  const { findContainer } = await import("../engine/containers.ts");
  return !engine || (await findContainer(engine, container))?.paused !== false;
}

/** images/guest/enter, about to greet, with its two outputs as one. That suits only a program on a terminal. */
export function connectDirectly(session: Session): Promise<Exec | undefined> | undefined {
  const socket = context().platform === "linux" ? dial(session) : undefined;
  if (!socket) return undefined;
  const stdout = new Readable({ read: () => socket.resume() });
  const closed = new Promise((resolve) => socket.on("error", ignored).on("close", resolve));
  void closed.then(() => stdout.push(null));
  socket.on("data", (chunk) => stdout.push(chunk) || socket.pause());
  const giveUp = () => socket.bytesRead === 0 && socket.destroy();
  const waits = [
    afterSilence(PATIENCE_MS.paused, () => isPaused(session).then((paused) => paused && giveUp(), giveUp)),
    afterSilence(PATIENCE_MS.busy, giveUp),
  ];
  return new Promise((resolve) => {
    void closed.then(() => resolve(undefined));
    socket.once("data", (greeting) => {
      const pid = parseGreeting(`${greeting}`)?.pid;
      if (!pid) return socket.destroy();
      for (const callOff of waits) callOff();
      const exitCode = () => closed.then(() => statusOf(session, `${pid}`));
      resolve({ stdin: socket, stdout, stderr: Readable.from([]), exitCode, close: () => socket.destroy() });
    });
  });
}
