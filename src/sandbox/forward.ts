import { once } from "node:events";
import { type AddressInfo, createServer, type Server, type Socket } from "node:net";
import { ignored } from "../core/debug.ts";
import { codeOf } from "../core/errors.ts";
import type { Session } from "../core/session.ts";
import type { Engine } from "../engine/engine.ts";
import { call, containerGuest } from "./call.ts";

/** A port on the host's loopback whose connections reach a port on a sandbox's. */
export interface Forward {
  hostPort: number;
  /** Stops listening and drops every connection. */
  close(): void;
}

async function carry(engine: Engine, session: Session, port: number, client: Socket): Promise<void> {
  const exec = await call(containerGuest(engine, session.container), "forwardPort", { port });
  if (client.destroyed) return exec.close();
  exec.stderr.resume();
  client.on("close", () => {
    exec.stdout.destroy();
    exec.close();
  });
  client.pipe(exec.stdin);
  exec.stdout.on("end", () => client.unpipe().resume()).pipe(client);
}

async function listen(host: string, port: number, accept: (client: Socket) => void): Promise<Server> {
  const server = createServer({ allowHalfOpen: true, noDelay: true }, accept).listen(port, host);
  await once(server, "listening");
  return server;
}

/**
 * Listens on `hostPort`, or on any free port if that is 0. Undefined if the port cannot be had.
 * A browser may take `localhost` for either loopback address, so the port must be free on both.
 */
export async function forwardPort(
  engine: Engine,
  session: Session,
  port: number,
  hostPort: number,
): Promise<Forward | undefined> {
  const servers: Server[] = [];
  const clients = new Set<Socket>();
  const accept = (client: Socket): void => {
    clients.add(client);
    client.on("error", ignored).on("close", () => clients.delete(client));
    carry(engine, session, port, client).catch((error) => client.destroy(error));
  };
  const close = (): void => {
    for (const server of servers) server.close();
    for (const client of clients) client.destroy();
  };
  let bound = hostPort;
  try {
    const first = await listen("127.0.0.1", hostPort, accept);
    bound = (first.address() as AddressInfo).port;
    servers.push(first);
    servers.push(await listen("::1", bound, accept));
  } catch (error) {
    const isTaken = ["EADDRINUSE", "EACCES"].includes(codeOf(error) ?? "");
    const lacksIpv6 = servers.length === 1 && !isTaken;
    if (!lacksIpv6) {
      close();
      if (!isTaken) throw error;
      return bound !== hostPort ? forwardPort(engine, session, port, 0) : undefined;
    }
  }
  return { hostPort: bound, close };
}
