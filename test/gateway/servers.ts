import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { type AddressInfo, connect, type Server, type Socket } from "node:net";
import { buffer } from "node:stream/consumers";
import { authorityCertificate, newKey, serverIdentity } from "../../src/gateway/guest/certificates.ts";

interface Seen {
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  body: string;
}

type Answer = (request: IncomingMessage, response: ServerResponse) => unknown;

const companyKey = newKey();
/** The private authority that signs for the secure servers here. */
export const COMPANY_CA = await authorityCertificate(companyKey);

/** Servers on loopback, which record what reaches them. */
export class Servers {
  private readonly open: (Server | Socket)[] = [];

  async listen(server: Server): Promise<number> {
    this.open.push(server.on("connection", (socket) => this.open.push(socket.on("error", () => {}))));
    await new Promise<void>((resolve) =>
      server.listen({ port: 0, host: "127.0.0.1", backlog: 1024 }, resolve),
    );
    return (server.address() as AddressInfo).port;
  }

  /** With `names`, it speaks TLS under the company's authority. */
  async web(answer: Answer = (_request, response) => response.end("reached\n"), names?: string[]) {
    const seen: Seen[] = [];
    const handle = async (request: IncomingMessage, response: ServerResponse) => {
      const body = `${await buffer(request).catch(() => "")}`;
      seen.push({ method: request.method!, url: request.url!, headers: request.headers, body });
      answer(request, response);
    };
    const server = names
      ? createSecureServer(await serverIdentity(companyKey, names), handle)
      : createServer(handle);
    const port = await this.listen(server);
    return { server, port, seen, url: `${names ? "https" : "http"}://127.0.0.1:${port}` };
  }

  /** A company's proxy. It knows made-up names, each of which is a port on loopback, and looks nothing up. */
  async proxy(targets: Record<string, number>) {
    const site = await this.web((_request, response) => response.end("from the proxy\n"));
    site.server.on("connect", (request, client) => {
      site.seen.push({ method: "CONNECT", url: request.url!, headers: request.headers, body: "" });
      const port = targets[request.url!];
      if (!port) return client.end("HTTP/1.1 502 Bad Gateway\r\n\r\n");
      const server = connect(port, "127.0.0.1", () => client.write("HTTP/1.1 200 OK\r\n\r\n"));
      this.open.push(server.on("error", () => client.destroy()));
      client.pipe(server).pipe(client);
    });
    return site;
  }

  close(): void {
    for (const each of this.open) "destroy" in each ? each.destroy() : each.close();
  }
}
