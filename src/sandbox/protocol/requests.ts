/** Every request that omh makes of a sandbox. src/sandbox/call.ts makes them. */
import * as z from "zod/mini";
import { GUEST } from "../../core/paths.ts";
import { bash, node, program } from "./commands.ts";
import { POD_REQUESTS } from "./pod-requests.ts";
import { serverReport, tokenEndpoint } from "./replies.ts";
import {
  json,
  NOTHING,
  type None,
  OUTCOME,
  parsed,
  type Request,
  type Served,
  served,
  stream,
  TEXT,
  type ValueReply,
} from "./request.ts";
import * as scripts from "./scripts.ts";

const PROOF = json(z.string);

export const REQUESTS = {
  ...POD_REQUESTS,

  // Programs, and the project.
  signal: {
    does: "signal its program",
    since: 0,
    command: (args: { signal: string; pid: number }) => bash(scripts.SIGNAL, args.signal, `${args.pid}`),
    reply: OUTCOME,
  },
  countMemoryKills: {
    does: "say whether it ran out of memory",
    since: 0,
    command: (_: None) => bash(scripts.READ_MEMORY_EVENTS),
    reply: parsed((output) => Number(/^oom_kill (\d+)$/m.exec(output)?.[1] ?? 0)),
  },
  findActivity: {
    does: "say whether it is idle",
    since: 0,
    command: served<{ seconds: number }>,
    reply: json(() =>
      z.enum(["idle", "somebody is connected", "files were written", "a program is computing"]),
    ),
  },
  /** The gateway's container has started, and its program has twenty seconds to listen. */
  reachGateway: {
    does: "reach its gateway",
    since: 0,
    command: (_: None) => [
      "socat",
      "-u",
      "OPEN:/dev/null",
      `UNIX-CONNECT:${GUEST.net}/socket,retry=200,interval=0.1`,
    ],
    reply: OUTCOME,
  },
  runSetup: {
    does: "run the project's setup",
    since: 0,
    command: (args: { command: string; folders: string[] }) =>
      bash(scripts.RUN_SETUP, args.command, ...args.folders),
    reply: OUTCOME,
  },
  findMissing: {
    does: "say which programs it is missing",
    since: 1,
    command: (args: { unmetFile: string; needs: string[] }) =>
      bash(scripts.FIND_MISSING, args.unmetFile, ...args.needs),
    reply: parsed((output) => {
      const lines = output.split("\n");
      const gap = lines.indexOf("");
      return { unmet: lines.slice(0, gap), missing: lines.slice(gap + 1) };
    }),
  },

  // The session's work.
  /** It ends when its input does. */
  runCheck: {
    does: "run a check",
    since: 0,
    command: (args: { command: string; folder: string }) =>
      bash(scripts.RUN_CHECK, args.command, args.folder),
    reply: OUTCOME,
  },
  /** Its input lists the files that only the agent's git passes over, each ended by a NUL. */
  copyForChecks: {
    does: "copy its files for the checks",
    since: 0,
    command: served<{ folder: string; commit: string }>,
    reply: NOTHING,
  },
  removeFolder: {
    does: "remove a folder",
    since: 0,
    command: (args: { folder: string }) => ["rm", "-rf", "--", args.folder],
    reply: OUTCOME,
  },
  restoreSnapshot: {
    does: "put the files back",
    since: 1,
    command: served<{ commit: string; subject: string }>,
    reply: NOTHING,
  },

  // Files, ports and SSH.
  placeCopy: {
    does: "find a place for the copy",
    since: 0,
    command: served<{ name: string; destination: string }>,
    reply: json(() => z.object({ path: z.string(), isTaken: z.boolean() })),
  },
  /** Its input is an archive whose one entry, `entry`, becomes `path`. */
  copyIn: {
    does: "take the copy",
    since: 0,
    command: served<{ path: string; entry: string }>,
    reply: NOTHING,
  },
  /** It prints such an archive, and ends early if its input does. */
  copyOut: {
    does: "send the copy",
    since: 0,
    command: served<{ path: string; entry: string }>,
    reply: stream(),
  },
  /** It answers null for a file that is not there. */
  digestFiles: {
    does: "read its shared files",
    since: 0,
    command: served<{ paths: string[] }>,
    reply: json(() => z.array(z.nullable(z.string()))),
  },
  saveFile: {
    does: "take a file",
    since: 0,
    command: served<{ path: string; bytes: number }>,
    reply: NOTHING,
  },
  forwardPort: {
    does: "reach its port",
    since: 0,
    command: (args: { port: number }) => program("forward", args.port),
    reply: stream(),
  },
  /** The keys come in OMH_SSH_HOST_KEY and OMH_SSH_USER_KEY. */
  serveSsh: {
    does: "serve SSH",
    since: 0,
    command: (_: None) => program("ssh-serve"),
    reply: stream(),
  },

  // Logins.
  /** It prints `ready`, then a line for each page that is opened and each new port, until its input ends. */
  watchLogin: {
    does: "watch the login",
    since: 0,
    command: served<None>,
    reply: stream(1 << 20),
  },
  findTokenEndpoint: {
    does: "find where the server's tokens are refreshed",
    since: 0,
    command: (args: { url: string }) => node("token-endpoint.mjs", args.url),
    reply: json(tokenEndpoint),
  },
  awaitKeeperReport: {
    does: "say how its login stands",
    since: 0,
    command: (args: { file: string }) => bash(scripts.AWAIT_FILE, args.file),
    reply: TEXT,
  },

  // The code graph.
  updateGraph: {
    does: "be indexed",
    since: 0,
    command: (_: None) => program("graph", "update"),
    reply: NOTHING,
  },
  /** It answers each line of its input with a line. */
  viewGraph: {
    does: "open its graph",
    since: 0,
    command: (_: None) => program("graph", "view"),
    reply: stream(),
  },

  // Jobs and seats.
  /** images/guest/turn says what it prints. */
  followTurn: {
    does: "run the turn",
    since: 0,
    command: (args: { name: string; harness: string; seconds: number; bytes: number; command: string[] }) =>
      program("turn", args.name, args.harness, args.seconds, args.bytes, ...args.command),
    reply: stream(),
  },
  packConversation: {
    does: "send its conversation",
    since: 0,
    command: (args: { patterns: string[] }) => bash(scripts.PACK_CONVERSATION, ...args.patterns),
    reply: stream(256 << 20),
  },
  unpackConversation: {
    does: "take a conversation",
    since: 0,
    command: (args: { patterns: string[] }) => bash(scripts.UNPACK_CONVERSATION, ...args.patterns),
    reply: OUTCOME,
  },
  /** Takes the files that the pathspecs name out of a seat's copy, and puts in those that the patch creates. */
  replaceFiles: {
    does: "replace the project's harness settings",
    since: 0,
    command: served<{ patch: string; pathspecs: string[] }>,
    reply: NOTHING,
  },
  publishPrefetched: {
    does: "hand over the dependencies that it fetched",
    since: 1,
    command: (_: None) => program("seat-copy", "publish"),
    reply: NOTHING,
  },

  // `omh doctor`. A probe answers with what it proved.
  probeTokenFiles: {
    does: "save a token",
    since: 0,
    command: served<{ paths: string[] }>,
    reply: PROOF,
  },
  probeGit: { does: "commit", since: 0, command: served<None>, reply: PROOF },
  probeCertificate: { does: "trust your ca_cert", since: 0, command: served<{ pem: string }>, reply: PROOF },
  probeMemory: { does: "use its notes", since: 0, command: served<{ folder: string }>, reply: PROOF },
  probeGraph: {
    does: "index a sample",
    since: 0,
    command: (_: None) => program("graph", "self-test"),
    reply: TEXT,
  },
  /** Its input is the list of servers, as JSON. */
  probeServers: {
    does: "probe the MCP servers",
    since: 0,
    command: (_: None) => node("mcp-probe.mjs"),
    reply: json(() => z.array(serverReport()), 4 << 20),
  },
  /** Ends each of the project's rules files with its word, and answers with their names. */
  markProjectRules: {
    does: "mark the project's rules",
    since: 0,
    command: served<{ words: Record<string, string> }>,
    reply: json(() => z.array(z.string())),
  },
  /** It prints those that are there. */
  readFiles: {
    does: "read its own state",
    since: 0,
    command: (args: { paths: string[] }) => ["cat", "--", ...args.paths],
    reply: OUTCOME,
  },
  readClock: {
    does: "tell the time",
    since: 0,
    command: (_: None) => ["date", "+%s%3N"],
    reply: json(z.number),
  },
  countRoutes: { does: "list its routes", since: 0, command: served<None>, reply: json(z.number) },
  /** It prints the page, and then the status. */
  fetchPage: {
    does: "ask for a page",
    since: 0,
    command: (args: { url: string }) => ["curl", "-sS", "-m", "30", "-w", "%{http_code}", args.url],
    reply: OUTCOME,
  },
  dumpReadable: {
    does: "be searched",
    since: 0,
    command: (args: { folders: string[] }) => bash(scripts.DUMP_READABLE, ...args.folders),
    reply: stream(),
  },
  runWithStandIn: {
    does: "run the stand-in model",
    since: 0,
    command: (args: { port: number; script: string; log: string; command: string[] }) =>
      node(
        "model.mjs",
        "--port",
        args.port,
        "--script",
        args.script,
        "--log",
        args.log,
        "--",
        ...args.command,
      ),
    reply: OUTCOME,
  },
} satisfies Record<string, Request>;

type Requests = typeof REQUESTS;

export type RequestName = keyof Requests;
export type ArgsOf<Name extends RequestName> = Parameters<Requests[Name]["command"]>[0];
export type ReplyOf<Name extends RequestName> = Requests[Name]["reply"];
/** What a request answers with, unless that is an outcome or a stream. */
export type ValueOf<Name extends RequestName> =
  ReplyOf<Name> extends ValueReply<infer Value> ? Value : undefined;

export type ServedName = {
  [Name in RequestName]: ReturnType<Requests[Name]["command"]> extends Served<unknown> ? Name : never;
}[RequestName];
