import { PassThrough, Writable } from "node:stream";
import type { V1Status } from "@kubernetes/client-node";
import { ignored } from "../../core/debug.ts";
import { OmhError } from "../../core/errors.ts";
import { GUEST } from "../../core/paths.ts";
import type { Session } from "../../core/session.ts";
import { lastLines } from "../../core/text.ts";
import type { Exec } from "../../engine/exec.ts";
import { bareGuest, type Guest } from "../../sandbox/call.ts";
import { type Connection, connectionAfter, readLine } from "../../sandbox/connection.ts";
import { Unanswered } from "../faults.ts";
import { type Cluster, client, isStatus } from "./cluster.ts";

/** The first version in which a command's input can end while its output goes on. */
const PROTOCOL = "v5.channel.k8s.io";
const INPUT = Buffer.of(0);
const END_OF_INPUT = Buffer.of(255, 0);
/** Load balancers drop a quiet connection. */
const PING_MS = 20_000;

export interface Target {
  pod: string;
  container: string;
}

function codeIn(status: V1Status | undefined): number | undefined {
  if (status?.status === "Success") return 0;
  const code = status?.details?.causes?.find(({ reason }) => reason === "ExitCode")?.message;
  return code === undefined ? undefined : Number(code);
}

/** A command in a pod, in the same shape as one in a container. Both directions respect back-pressure. */
async function startPodExec(cluster: Cluster, { pod, container }: Target, command: string[]): Promise<Exec> {
  const [stdout, stderr] = [new PassThrough(), new PassThrough()];
  let status: V1Status | undefined;
  const connect = () =>
    new (client().Exec)(cluster.config).exec(
      ...([
        cluster.place.namespace,
        pod,
        container,
        command,
        stdout,
        stderr,
        new PassThrough(),
        false,
      ] as const),
      (ended) => {
        status = ended;
      },
    );
  const socket = await cluster.ask(`run a command in ${pod}`, connect).catch((error) => {
    // The pod has just gone or restarted, which the watch is about to say.
    throw isStatus(error, 400, 404) ? new Unanswered(`${pod} cannot be entered just now`) : error;
  });
  if (socket.protocol !== PROTOCOL) {
    socket.terminate();
    throw new OmhError("unsupported", "the cluster is too old to stream files into a pod", {
      remedy: "Use Kubernetes 1.30 or later.",
    });
  }
  const pings = setInterval(() => socket.ping(() => {}), PING_MS).unref();
  const closed = new Promise((resolve) => socket.on("close", resolve)).then(() => {
    clearInterval(pings);
    for (const output of [stdout, stderr]) output.end();
  });
  socket.on("message", () => (stdout.writableNeedDrain || stderr.writableNeedDrain) && socket.pause());
  for (const output of [stdout, stderr]) {
    output.on("drain", () => socket.resume()).on("close", () => socket.resume());
    output.on("error", ignored);
  }
  // As with a pipe's reader that has gone, the exit code says what became of the input.
  const stdin = new Writable({
    write: (chunk, _encoding, done) => socket.send(Buffer.concat([INPUT, chunk]), () => done()),
    final: (done) => socket.send(END_OF_INPUT, () => done()),
  });
  const exitCode = async () => {
    await closed;
    const code = codeIn(status);
    if (code !== undefined) return code;
    throw new Unanswered(
      `the connection to ${pod} ended early${status?.message ? `: ${status.message}` : ""}`,
    );
  };
  return { stdin, stdout, stderr, exitCode, close: () => socket.terminate() };
}

/** One of a pod's containers, for the requests in sandbox/protocol/pod-requests.ts. */
export const podGuest = (cluster: Cluster, target: Target): Guest => ({
  ...bareGuest(target.pod, (command) => startPodExec(cluster, target, command)),
  failure: (code, stderr) => stepFailure(target, code, stderr),
});

/** A step that was killed went with its container. */
export function stepFailure({ pod }: Target, code: number, stderr: string): OmhError {
  const message = `a step in the pod ${pod} failed with exit code ${code}`;
  const details = { evidence: lastLines(stderr, 10) };
  return code > 128 ? new Unanswered(message, details) : new OmhError("sandbox_failed", message, details);
}

/** A connection that gets no greeting says nothing yet: opening the job again finds out what became of the pod. */
export async function connectToPod(cluster: Cluster, target: Target, session: Session): Promise<Connection> {
  const exec = await startPodExec(cluster, target, [`${GUEST.bin}/enter`]);
  return connectionAfter(await readLine(exec.stdout), session, exec).catch((cause) => {
    throw new Unanswered(`${target.pod} cannot be entered just now`, { cause });
  });
}
