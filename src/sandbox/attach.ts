import type { Readable } from "node:stream";
import { allDone } from "../core/all-done.ts";
import { OmhError } from "../core/errors.ts";
import { SHELL } from "../core/session.ts";
import { type Exec, finish } from "../engine/exec.ts";
import { readLine } from "./connection.ts";
import { attachPacket, inputPackets, openingPackets, type Size, sizePacket } from "./dtach.ts";
import { parseTerminal, type Sharing } from "./protocol/entry.ts";
import { type Program, socketName, startOn } from "./run.ts";
import type { Sandbox } from "./sandbox.ts";

/** A connection to a program that lives on its own terminal in the sandbox. */
export interface Attachment {
  /** Which of the session's terminals this is. */
  name: string;
  /** Whether the program was already running, in which case its arguments were not used. */
  rejoined: boolean;
  output: Readable;
  type(keys: Buffer): void;
  resize(size: Size): void;
  /** The program's exit code, once it has ended. */
  exitCode(): Promise<number>;
  /** Leaves the program running. */
  detach(): void;
}

const UNWATCHED_SIZE: Size = { rows: 40, columns: 120 };
/** A program that sees both changes of size at once sees none, so one that is slow to react is waited for. */
const REDRAW_WAIT_MS = 10_000;
const REDRAW_GAP_MS = 30;
/** A shell has shown its prompt by then, and a harness needs the gateway soon after. */
const FIRST_OUTPUT_MS = 50;

/** By its stamp, since a running sandbox may be older than the plan. */
const hasOwnKernel = ({ stamp }: Sandbox) => stamp?.facts.sandbox_runtime !== undefined;

function sharing({ name, command }: Program): Sharing {
  if (name !== SHELL) return "one";
  return command.length === 1 ? "reuse" : "fresh";
}

async function startOrJoin(
  sandbox: Sandbox,
  how: { verb: "attach"; persistence: string } | { verb: "detach" },
  program: Program,
): Promise<{ exec: Exec; name: string; rejoined: boolean }> {
  const mode = { ...how, name: socketName(sandbox, program), sharing: sharing(program) };
  const exec = startOn(await sandbox.takeSpare(), sandbox, mode, program);
  const terminal = parseTerminal(await readLine(exec.stdout));
  if (terminal) return { exec, ...terminal };
  const { id } = sandbox.session;
  throw new OmhError("sandbox_failed", `${program.name} could not start in ${id}`, {
    evidence: (await finish(exec)).stderr,
    remedy: `Stop the sandbox, which keeps the work, and try again: omh ${id} down`,
  });
}

/** Starts the program, or joins it if it is live. `size` is asked again whenever it is needed. */
export async function attachProgram(
  sandbox: Sandbox,
  program: Program,
  size: () => Size,
): Promise<Attachment> {
  setTimeout(() => sandbox.startDeferred(), FIRST_OUTPUT_MS).unref();
  const { exec, name, rejoined } = await startOrJoin(
    sandbox,
    { verb: "attach", persistence: sandbox.input.profile.settings.persistence },
    program,
  );
  const send = (packets: Buffer) => void (exec.stdin.writable && exec.stdin.write(packets));
  exec.stderr.resume();
  if (rejoined) {
    // Many programs redraw only when the size really changes, so it is one column off until they react.
    send(Buffer.concat([attachPacket(), sizePacket({ ...size(), columns: size().columns - 1 })]));
    const restore = (delay: number) => setTimeout(() => send(sizePacket(size())), delay).unref();
    restore(REDRAW_WAIT_MS);
    exec.stdout.once("data", () => restore(REDRAW_GAP_MS));
  } else {
    send(openingPackets(size(), hasOwnKernel(sandbox)));
  }
  return {
    ...{ name, rejoined, output: exec.stdout, exitCode: exec.exitCode, detach: exec.close },
    type: (keys) => send(inputPackets(keys)),
    resize: (to) => send(sizePacket(to)),
  };
}

/** Starts the program on a terminal that nobody is looking at. False if it was already running. */
export async function startDetached(sandbox: Sandbox, program: Program): Promise<boolean> {
  const start = async () => {
    const { exec, rejoined } = await startOrJoin(sandbox, { verb: "detach" }, program);
    await finish(exec, { input: openingPackets(UNWATCHED_SIZE, hasOwnKernel(sandbox)) });
    return !rejoined;
  };
  const [started] = await allDone([start(), sandbox.finishDeferred()]);
  return started;
}
