import { randomUUID } from "node:crypto";
import type { Duplex } from "node:stream";
import { type handleUnaryCall, Server, ServerCredentials } from "@grpc/grpc-js";
import { context, withContext } from "../../../core/context.ts";
import { dial, type Engine } from "../../engine.ts";
import type { RegistryLogin } from "../logins.ts";
import { decode, encode, type Messages } from "./messages.ts";

const SERVING = 1;

function serve<Request extends keyof Messages, Reply extends keyof Messages>(
  server: Server,
  path: string,
  [request, reply]: [Request, Reply],
  answer: (request: Messages[Request]) => Promise<Messages[Reply]>,
): void {
  const caller = context();
  const handler: handleUnaryCall<Messages[Request], Messages[Reply]> = (call, done) => {
    withContext(caller, () => answer(call.request)).then((message) => done(null, message), done);
  };
  const write = (message: Messages[Reply]) => encode(reply, message);
  server.register(path, handler, write, (bytes) => decode(request, bytes), "unary");
}

function openSession(engine: Engine, id: string): Promise<Duplex> {
  const headers = { Upgrade: "h2c", "X-Docker-Expose-Session-Uuid": id };
  const request = { method: "POST", path: "/session", hijack: true, headers, statusCodes: { 101: true } };
  return engine.ask("open a build session", (client) => dial(client, request));
}

/**
 * BuildKit pulls nothing without a session, through which it asks the client for each registry's login.
 * dockerode has one, but that gives the same login to every registry.
 */
export async function withSession<T>(
  engine: Engine,
  loginAt: (host: string) => Promise<RegistryLogin>,
  build: (session: string) => Promise<T>,
): Promise<T> {
  const server = new Server();
  serve(server, "/grpc.health.v1.Health/Check", ["HealthRequest", "Health"], async () => ({
    status: SERVING,
  }));
  serve(server, "/moby.filesync.v1.Auth/Credentials", ["LoginRequest", "Login"], async ({ host }) => {
    const { username = "", password = "", identitytoken } = await loginAt(host);
    return identitytoken ? { username: "", secret: identitytoken } : { username, secret: password };
  });
  const id = randomUUID();
  const socket = await openSession(engine, id);
  try {
    server.createConnectionInjector(ServerCredentials.createInsecure()).injectConnection(socket);
    return await build(id);
  } finally {
    server.forceShutdown();
    socket.destroy();
  }
}
