import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { ignoredAs } from "../core/debug.ts";
import { OmhError } from "../core/errors.ts";
import { GUEST } from "../core/paths.ts";
import type { Session } from "../core/session.ts";
import { inspectContainer, lastOutput } from "../engine/containers.ts";
import type { Engine } from "../engine/engine.ts";
import { EngineUnreachable, reasonOf } from "../engine/errors.ts";
import { type Exec, finish, startExec } from "../engine/exec.ts";
import { encodeStart, type Greeting, parseGreeting, type Start } from "./protocol/entry.ts";

const LONGEST_LINE = 16_384;
const ENDING = { looks: 20, pauseMs: 500 };

/** images/guest/enter, waiting inside a sandbox to be told what to run. Send it something, or close it. */
export interface Connection extends Greeting {
  exec: Exec;
  send(start: Start): void;
}

/** The next line, leaving the rest of the stream as it is. It lacks its end if the stream ended first. */
export function readLine(stream: Readable): Promise<string> {
  return new Promise((resolve) => {
    let seen = Buffer.alloc(0);
    const done = (length: number) => {
      stream.off("data", onData).off("end", onEnd).pause();
      if (length < seen.length) stream.unshift(seen.subarray(length));
      resolve(seen.toString("utf8", 0, length));
    };
    const onEnd = () => done(seen.length);
    const onData = (chunk: Buffer) => {
      seen = Buffer.concat([seen, chunk]);
      if (seen.includes("\n")) done(seen.indexOf("\n") + 1);
      else if (seen.length > LONGEST_LINE) onEnd();
    };
    if (stream.readableEnded) onEnd();
    else stream.on("data", onData).on("end", onEnd).resume();
  });
}

export function cannotEnter(session: Session, words: string): OmhError {
  return new OmhError(
    "engine_unreachable",
    `could not tell whether ${session.id}'s sandbox is still usable`,
    {
      evidence: words,
      remedy: `Run the command again, or stop the sandbox, which keeps the work: omh ${session.id} down`,
    },
  );
}

/** Starts the way in. The engine then takes tens of milliseconds, which the caller can spend on other work. */
export function startConnecting(engine: Engine, session: Session): Promise<Exec> {
  return startExec(engine, session.container, [`${GUEST.bin}/enter`]);
}

export async function awaitGreeting(engine: Engine, session: Session, exec: Exec): Promise<Connection> {
  const line = await engine.ask(`enter ${session.container}`, () => readLine(exec.stdout));
  return connectionAfter(line, session, exec);
}

/** `line` is the first that images/guest/enter printed. */
export async function connectionAfter(line: string, session: Session, exec: Exec): Promise<Connection> {
  const greeting = parseGreeting(line);
  if (!greeting) {
    const rest = await finish(exec).then(({ stdout, stderr }) => stdout + stderr, reasonOf);
    throw cannotEnter(session, `${line}${rest}`.replaceAll("\r", "") || "the command ended without a word");
  }
  return { ...greeting, exec, send: (start) => void exec.stdin.write(encodeStart(greeting.version, start)) };
}

/** The engine calls a container running for a while after it has ended, in which no command starts there. */
async function finalState(engine: Engine, container: string) {
  const takesCommands = () =>
    startExec(engine, container, ["true"])
      .then(finish)
      .then(({ code }) => code === 0, ignoredAs(false));
  for (let looks = 1; ; looks++) {
    const found = await inspectContainer(engine, container);
    if (!found?.running || found.paused || looks === ENDING.looks || (await takesCommands())) return found;
    await sleep(ENDING.pauseMs);
  }
}

/** If the container has ended, that is the news, and its last words say why. */
async function explained(engine: Engine, { id, container }: Session, error: unknown): Promise<unknown> {
  const found = error instanceof EngineUnreachable ? undefined : await finalState(engine, container);
  if (!found || found.running) return error;
  return new OmhError("sandbox_stopped", `${id}'s sandbox has stopped, with status ${found.exitCode}`, {
    evidence: found.outOfMemory ? "it ran out of memory" : await lastOutput(engine, container, 8),
    remedy:
      "Run the command again. If it stops again, check its image, limits and [env]: omh --dry-run shell",
  });
}

export async function connect(engine: Engine, session: Session): Promise<Connection> {
  try {
    return await awaitGreeting(engine, session, await startConnecting(engine, session));
  } catch (error) {
    throw await explained(engine, session, error);
  }
}
