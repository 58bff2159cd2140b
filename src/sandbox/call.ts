import { readFileSync } from "node:fs";
import { PassThrough, Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { finished } from "node:stream/promises";
import { debugTimer, ignored } from "../core/debug.ts";
import { OmhError } from "../core/errors.ts";
import { GUEST, shipped } from "../core/paths.ts";
import { within } from "../core/patience.ts";
import { lastLines, plural } from "../core/text.ts";
import type { Engine } from "../engine/engine.ts";
import { type Exec, type FinishOptions, finish, type Outcome, startExec } from "../engine/exec.ts";
import { PROTOCOL_VERSION, UNVERSIONED } from "./protocol/entry.ts";
import type { Request, ValueReply } from "./protocol/request.ts";
import { type ArgsOf, REQUESTS, type ReplyOf, type RequestName, type ValueOf } from "./protocol/requests.ts";

/** The way to start one command in a sandbox. Start one, or close it. */
interface Channel {
  version: number;
  start(command: string[], env: Record<string, string>): Promise<Exec>;
  close(): void;
}

/** A sandbox, or another of omh's containers, as something that serves requests. */
export interface Guest {
  /** What messages call it. For a sandbox, the session's id. */
  name: string;
  open(): Promise<Channel>;
  /** Its own error for a request that ended with `code`. */
  failure?(code: number, stderr: string): OmhError;
}

/** Bypasses images/guest/enter, so nothing is prepared or written. With no greeting, it may be of any release. */
export function bareGuest(name: string, start: Channel["start"]): Guest {
  return { name, open: async () => ({ version: UNVERSIONED, start, close: () => {} }) };
}

/** Not at /work, which a sandbox may have lost. */
export const containerGuest = (engine: Engine, container: string): Guest =>
  bareGuest(container, (command, env) => startExec(engine, container, command, { env, workdir: "/" }));

export interface CallOptions extends Omit<FinishOptions, "input"> {
  /** For a request that answers with a stream, write to that stream instead. */
  input?: string | Buffer | Readable;
  env?: Record<string, string>;
  /** Gives up on the reply after this long. */
  timeoutMs?: number;
  /** The caller's own error for a request that failed, given all that it said. */
  failure?(stderr: string): OmhError;
}

type ResultOf<Name extends RequestName> = {
  value: ValueOf<Name>;
  outcome: Outcome;
  stream: Exec;
}[ReplyOf<Name>["kind"]];

export const BUSY_REMEDY = "The machine may be busy. Run the command again when it is less so.";

const SERVER = "serve-request.mjs";
const SHOWN_LINES = 10;

function incompatible({ name }: Guest, { does }: Request, version: number): OmhError {
  const release = version > PROTOCOL_VERSION ? "a newer" : "an earlier";
  return new OmhError(
    "sandbox_incompatible",
    `${name}'s sandbox was started by ${release} omh, so it could not ${does}`,
    {
      remedy: `Stop it, which keeps its work, and run the command again: omh ${name} down`,
    },
  );
}

/** A sandbox keeps the programs that it started with, so one of another version is sent this release's. */
function commandFor(name: string, request: Request, args: unknown, version: number): string[] {
  const command = request.command(args as never);
  if (Array.isArray(command)) return command;
  const server =
    version === PROTOCOL_VERSION
      ? [`${GUEST.bin}/${SERVER}`]
      : ["--input-type=module", "-e", readFileSync(shipped("dist", "guest", SERVER), "utf8")];
  return [
    "env",
    "-u",
    "NODE_OPTIONS",
    GUEST.node,
    "--no-warnings",
    ...server,
    name,
    JSON.stringify(command.served),
  ];
}

function badReply({ name }: Guest, { does }: Request, fault: string): OmhError {
  return new OmhError("sandbox_failed", `${name} could not ${does}: ${fault}`, {
    remedy: "Run the command again. If it fails again, check the sandbox: omh doctor",
  });
}

/** The program's output, which fails once it is past `mostBytes`. */
function limited(exec: Exec, mostBytes: number, failure: (fault: string) => OmhError): Readable {
  async function* chunks(): AsyncGenerator<Buffer> {
    let bytes = 0;
    for await (const chunk of exec.stdout as AsyncIterable<Buffer>) {
      bytes += chunk.length;
      if (bytes > mostBytes) throw failure(`its reply is over ${plural(mostBytes, "byte")}`);
      yield chunk;
    }
  }
  return Readable.from(chunks(), { objectMode: false }).on("error", exec.close);
}

async function outcomeOf(exec: Exec, { input, holdsInput, onOutput }: CallOptions): Promise<Outcome> {
  if (!(input instanceof Readable)) return finish(exec, { input, holdsInput, onOutput });
  const unreadable = finished(input).then(() => new Promise<never>(() => {}));
  input.pipe(exec.stdin);
  return Promise.race([finish(exec, { holdsInput: true, onOutput }), unreadable]);
}

async function parsedReply(
  guest: Guest,
  request: Request,
  reply: ValueReply<unknown>,
  exec: Exec,
  options: CallOptions,
): Promise<unknown> {
  const [output, { code, stderr }] = await Promise.all([
    text(limited(exec, reply.mostBytes, (fault) => badReply(guest, request, fault))),
    outcomeOf({ ...exec, stdout: new PassThrough().end() }, options),
  ]);
  if (code !== 0) {
    const evidence = lastLines(stderr, SHOWN_LINES) || `it ended with status ${code}`;
    throw (
      options.failure?.(stderr) ??
      guest.failure?.(code, stderr) ??
      new OmhError("sandbox_failed", `${guest.name} could not ${request.does}`, { evidence })
    );
  }
  try {
    return reply.parse(output);
  } catch (error) {
    ignored(error);
    throw badReply(guest, request, "its reply is not one that omh knows");
  }
}

async function replyOf(guest: Guest, request: Request, exec: Exec, options: CallOptions): Promise<unknown> {
  const { reply } = request;
  const failure = (fault: string) => badReply(guest, request, fault);
  if (reply.kind === "stream")
    return reply.mostBytes === undefined
      ? exec
      : { ...exec, stdout: limited(exec, reply.mostBytes, failure) };
  const replying =
    reply.kind === "value" ? parsedReply(guest, request, reply, exec, options) : outcomeOf(exec, options);
  const { timeoutMs } = options;
  const late = () =>
    new OmhError(
      "timed_out",
      `${guest.name} could not ${request.does}: it gave no answer in ${Number(timeoutMs) / 1000} s`,
      { remedy: BUSY_REMEDY },
    );
  return (timeoutMs === undefined ? replying : within(timeoutMs, replying, late)).finally(exec.close);
}

/** Makes one of the requests in protocol/requests.ts. A reply is the agent's to forge, so it is checked here. */
export async function call<Name extends RequestName>(
  guest: Guest,
  name: Name,
  args: ArgsOf<Name>,
  options: CallOptions = {},
): Promise<ResultOf<Name>> {
  const request: Request = REQUESTS[name];
  const done = debugTimer("sandbox", () => `${name} in ${guest.name}`);
  const source = options.input instanceof Readable ? options.input.on("error", ignored) : undefined;
  let channel: Channel | undefined;
  try {
    channel = await guest.open();
    const { version } = channel;
    if (version < request.since || version > PROTOCOL_VERSION) throw incompatible(guest, request, version);
    const exec = await channel.start(commandFor(name, request, args, version), options.env ?? {});
    const result = await replyOf(guest, request, exec, options);
    done("answered");
    return result as ResultOf<Name>;
  } catch (error) {
    channel?.close();
    done("failed");
    throw error;
  } finally {
    source?.destroy();
  }
}
