import { type Duplex, PassThrough, type Readable, type Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { ignored } from "../core/debug.ts";
import { HEADER_BYTES, variableList } from "./containers.ts";
import type { Engine } from "./engine.ts";
import { EngineUnreachable } from "./errors.ts";

export interface ExecOptions {
  env?: Record<string, string>;
  workdir?: string;
}

/** A program in a container. Read both of its outputs, or it will block. */
export interface Exec {
  /** Ending it, or omh's death, ends the program's input. */
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  /** Resolves once the outputs have ended and the program has too. */
  exitCode(): Promise<number>;
  /** Drops the connection. The program sees the end of its input and is otherwise left alone. */
  close(): void;
}

const STDERR = 2;

/** Splits the engine's frames. dockerode's own splitter ignores back-pressure, so memory would grow with output. */
function demultiplex(source: Duplex, stdout: Writable, stderr: Writable): void {
  let header: Buffer = Buffer.alloc(0);
  let remaining = 0;
  let target = stdout;
  source.on("data", (data: Buffer) => {
    for (let chunk = data; chunk.length > 0; ) {
      const taken = chunk.subarray(0, remaining || HEADER_BYTES - header.length);
      chunk = chunk.subarray(taken.length);
      if (remaining > 0) {
        remaining -= taken.length;
        if (!target.write(taken) && !target.destroyed) source.pause();
        continue;
      }
      header = Buffer.concat([header, taken]);
      if (header.length < HEADER_BYTES) continue;
      target = header[0] === STDERR ? stderr : stdout;
      remaining = header.readUInt32BE(4);
      header = Buffer.alloc(0);
    }
  });
  for (const output of [stdout, stderr]) {
    output.on("drain", () => source.resume()).on("close", () => source.resume());
    source.on("close", () => output.end());
  }
  // A reset shows as an early end, and the exit code then tells what became of the program.
  source.on("error", ignored).on("end", () => source.destroy());
}

/** Never with an engine-made terminal: the engine would leave such a program running when omh goes. */
export async function startExec(
  engine: Engine,
  container: string,
  command: string[],
  options: ExecOptions = {},
): Promise<Exec> {
  const action = `run a command in ${container}`;
  const exec = await engine.ask(action, (client) =>
    client.getContainer(container).exec({
      Cmd: command,
      Env: variableList(options.env ?? {}),
      WorkingDir: options.workdir,
      AttachStdin: true,
      AttachStdout: true,
      AttachStderr: true,
    }),
  );
  const socket = await engine.ask(action, () => exec.start({ hijack: true, stdin: true }));
  const [stdout, stderr] = [new PassThrough(), new PassThrough()];
  demultiplex(socket, stdout, stderr);
  const closed = new Promise((resolve) => socket.on("close", resolve));
  const exitCode = async (): Promise<number> => {
    await closed;
    // The engine notes the exit a moment after it closes the stream.
    for (let delay = 1; delay < 10_000; delay *= 2) {
      const { Running, ExitCode } = await engine.ask("say how a command ended", () => exec.inspect());
      if (!Running && ExitCode !== null) return ExitCode;
      await sleep(delay);
    }
    throw new EngineUnreachable(engine.address, "it dropped the connection to a running command");
  };
  return { stdin: socket, stdout, stderr, exitCode, close: () => socket.destroy() };
}

export interface Outcome {
  code: number;
  stdout: string;
  stderr: string;
}

const KEPT_BYTES = 4 << 20;

/** The end of a stream, so that a flood costs no memory. */
async function tailOf(stream: Readable, onOutput?: (text: string) => void): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    onOutput?.(chunk.toString());
    size += chunk.length;
    chunks.push(chunk);
    while (size > KEPT_BYTES) size -= chunks.shift()?.length ?? 0;
  }
  return Buffer.concat(chunks).toString();
}

export interface FinishOptions {
  input?: string | Buffer;
  /** Its input then ends only when omh does, by which the program can tell. */
  holdsInput?: boolean;
  onOutput?: (text: string) => void;
}

/** Waits for a program, keeping the last 4 MiB of each output. */
export async function finish(
  exec: Exec,
  { input, holdsInput, onOutput }: FinishOptions = {},
): Promise<Outcome> {
  if (!holdsInput) exec.stdin.end(input);
  const [stdout, stderr, code] = await Promise.all([
    tailOf(exec.stdout, onOutput),
    tailOf(exec.stderr, onOutput),
    exec.exitCode(),
  ]);
  return { code, stdout, stderr };
}
