import { Agent, type AgentOptions } from "node:http";
import { connect, type NetConnectOpts, type Socket } from "node:net";
import { codeOf } from "../core/errors.ts";

const RETRY_MS = 20;
const MOST_RETRIES = 150;

type Connected = (error: Error | null, socket: Socket) => void;

/** A socket that forwards to a virtual machine may queue few connections, and Linux turns the rest away at once. */
function connectWhenThereIsRoom(options: NetConnectOpts, done: Connected, retries = 0): void {
  const socket = connect(options);
  const onError = (error: Error) => {
    if (codeOf(error) !== "EAGAIN" || retries === MOST_RETRIES) return done(error, socket);
    setTimeout(connectWhenThereIsRoom, RETRY_MS, options, done, retries + 1);
  };
  socket.once("error", onError).once("connect", () => done(null, socket.off("error", onError)));
}

/** Makes the connections to an engine. */
export function newAgent(isOnSocket: boolean): Agent {
  // With no `servername`, Node works one out with a pattern for IPv6 that takes 7 ms to compile.
  const agent = new Agent({ servername: "" } as AgentOptions);
  return isOnSocket ? Object.assign(agent, { createConnection: connectWhenThereIsRoom }) : agent;
}
