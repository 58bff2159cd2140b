import { createServer, type IncomingMessage, type ServerResponse, STATUS_CODES } from "node:http";
import type { Duplex } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { type SecureContext, TLSSocket } from "node:tls";
import { messageOf } from "../../core/errors.ts";
import { dial } from "./dial.ts";
import { forward, Pool } from "./forward.ts";
import type { Grant, TrafficRow } from "./grant.ts";
import { type Endpoint, endpointOf, entryFor, isLoopback, LOCALHOST, parseEndpoint } from "./hosts.ts";
import { withMasking } from "./masking.ts";
import { isTunnelled, judge, maskedModelAt, routesTo, wayTo } from "./policy.ts";
import { Refusal, unlisted } from "./refusal.ts";
import { sweepBehind } from "./sweep.ts";
import { awaitsRenewal } from "./tokens.ts";

const ESTABLISHED = "HTTP/1.1 200 Connection established\r\n\r\n";
/** One session must not use up the descriptors that all of them share. */
const MAX_CONNECTIONS = 1024;
const RENEWAL_WAIT_MS = 45_000;

/** What a proxy needs from whichever program hosts it. */
export interface Surroundings {
  /** The session's grant as it is now, and the same object until it changes. Undefined refuses everything. */
  grant(): Grant | undefined;
  /** The authorities that servers are checked against. */
  roots(): SecureContext;
  /** A certificate for these names that the sandbox trusts. */
  identity(hosts: string[]): Promise<SecureContext>;
  record(endpoint: Endpoint, verdict: TrafficRow["verdict"], why: string): void;
}

const NOT_FOR_A_PROXY = new Refusal("", "omh's gateway is a proxy, and this request names no host.", 400);
const statusText = ({ status, message }: Refusal) =>
  `${STATUS_CODES[status]}: ${message}`.replace(/[^ -~]/g, "?");

/** In the shape of a model API's error, which harnesses show as it is. */
function bodyOf({ message }: Refusal, isJson: boolean): string {
  return `${isJson ? JSON.stringify({ type: "error", error: { type: "omh_gateway", message } }) : message}\n`;
}

/** Few clients show the body of a refused CONNECT, so the status line says it all as well. */
function turnAway(client: Duplex, refusal: Refusal): void {
  const body = bodyOf(refusal, false);
  const head = `HTTP/1.1 ${refusal.status} ${statusText(refusal)}\r\nContent-Length: ${Buffer.byteLength(body)}`;
  client.resume().end(`${head}\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\n${body}`);
}

/** One session's way out. It does not listen: whoever knows which session a connection is from hands it over. */
export class SessionProxy {
  private readonly http = createServer({ requestTimeout: 0, keepAliveTimeout: 0 });
  private readonly clients = new Set<Duplex>();
  /** The origins of the connections whose requests are read. */
  private readonly origins = new WeakMap<Duplex, string>();
  /** What is flowing now, and whether a grant still allows it. */
  private readonly flows = new Map<Duplex | ServerResponse, (grant: Grant) => boolean>();
  private pool: Pool | undefined;

  constructor(private readonly around: Surroundings) {
    this.http.on("request", (request, response) => this.answer(request, response));
    this.http.on("connect", (request, client, head) => this.connect(request.url ?? "", client, head));
    this.http.on("upgrade", (request: IncomingMessage, client: Duplex) => this.upgrade(request, client));
  }

  accept(client: Duplex): void {
    client.on("error", () => {});
    if (this.clients.size >= MAX_CONNECTIONS) return void client.destroy();
    this.clients.add(client.once("close", () => this.clients.delete(client)));
    this.http.emit("connection", client);
  }

  /** Whether no request is being answered and no tunnel is open. */
  get isIdle(): boolean {
    return this.flows.size === 0;
  }

  /** Cuts whatever the grant has stopped allowing. */
  review(): void {
    const grant = this.around.grant();
    for (const [flow, allowed] of this.flows) if (!grant || !allowed(grant)) flow.destroy();
    if (!grant) for (const held of [...this.clients, this.pool]) held?.destroy();
  }

  private track(flow: Duplex | ServerResponse, allowed: (grant: Grant) => boolean): void {
    this.flows.set(flow, allowed);
    flow.once("close", () => this.flows.delete(flow));
  }

  private failure(endpoint: Endpoint | undefined, error: unknown): Refusal {
    if (!endpoint) return NOT_FOR_A_PROXY;
    if (error instanceof Refusal) {
      this.around.record(endpoint, "blocked", error.why);
      return error;
    }
    const why = messageOf(error instanceof AggregateError ? error.errors[0] : error);
    this.around.record(endpoint, "failed", why);
    return new Refusal(why, `omh allows ${entryFor(endpoint)} and could not reach it: ${why}`, 502);
  }

  private async connect(target: string, client: Duplex, head: Buffer): Promise<void> {
    const [grant, endpoint] = [this.around.grant(), parseEndpoint(target)];
    if (!endpoint || this.origins.has(client)) return turnAway(client, NOT_FOR_A_PROXY);
    try {
      const way = grant ? wayTo(grant, endpoint) : "refuse";
      if (!grant || way === "refuse") throw unlisted(endpoint, grant?.unneeded);
      if (head.length > 0) client.unshift(head);
      if (way === "read") await this.read(grant, endpoint, client);
      else await this.tunnel(grant, endpoint, client);
    } catch (error) {
      turnAway(client, this.failure(endpoint, error));
    }
  }

  private async tunnel(grant: Grant, endpoint: Endpoint, client: Duplex): Promise<void> {
    this.track(client, (now) => isTunnelled(now, endpoint) && !maskedModelAt(now, endpoint));
    const server = await dial(grant, endpoint, true, this.around.roots);
    if (client.destroyed) return void server.destroy();
    this.around.record(endpoint, "allowed", "listed");
    client.write(ESTABLISHED);
    client.once("close", () => server.destroySoon()).pipe(server);
    server.once("error", () => client.destroy()).pipe(client);
    for (const end of [client, server]) sweepBehind(end);
  }

  private async read(grant: Grant, endpoint: Endpoint, client: Duplex): Promise<void> {
    const { protocol, hostname } = new URL(
      routesTo(grant, endpoint)[0]?.url ?? maskedModelAt(grant, endpoint) ?? "",
    );
    const names = isLoopback(endpoint.host) ? [hostname, LOCALHOST, "127.0.0.1"] : [endpoint.host];
    const secureContext = protocol === "https:" && (await this.around.identity(names));
    if (client.destroyed) return;
    client.write(ESTABLISHED);
    const inner = secureContext
      ? new TLSSocket(client, { isServer: true, secureContext, ALPNProtocols: ["http/1.1"] })
      : client;
    this.origins.set(inner, `${protocol}//${endpoint.host}:${endpoint.port}`);
    this.http.emit("connection", inner);
  }

  /** Inside a CONNECT the host is the one that was asked for, whatever the request says. */
  private urlOf({ socket, url = "" }: IncomingMessage): URL | null {
    const origin = this.origins.get(socket);
    if (origin === undefined) return URL.parse(url);
    return url.startsWith("/") ? URL.parse(`${origin}${url}`) : null;
  }

  /** What goes over a WebSocket cannot be vetted. On a 426, clients fall back to plain requests. */
  private upgrade(request: IncomingMessage, client: Duplex): void {
    const [grant, endpoint] = [this.around.grant(), endpointOf(this.urlOf(request) ?? "")];
    const refusal =
      grant && endpoint && wayTo(grant, endpoint) !== "refuse"
        ? new Refusal("", "omh's gateway upgrades no connection that it reads.", 426)
        : this.failure(endpoint, endpoint && unlisted(endpoint));
    turnAway(client, refusal);
  }

  /** A request waits for a token that is being renewed, where the provider would only refuse the last. */
  private async renewedGrant(endpoint: Endpoint): Promise<Grant | undefined> {
    for (const deadline = Date.now() + RENEWAL_WAIT_MS; ; await sleep(100)) {
      const grant = this.around.grant();
      if (!grant?.hasLogin || !routesTo(grant, endpoint).some(awaitsRenewal) || Date.now() > deadline)
        return grant;
    }
  }

  private async answer(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = this.urlOf(incoming);
    const endpoint = url ? endpointOf(url) : undefined;
    try {
      if (!url || !endpoint) throw NOT_FOR_A_PROXY;
      const grant = await this.renewedGrant(endpoint);
      if (!grant) throw unlisted(endpoint);
      const decided = judge(grant, {
        endpoint,
        url,
        method: incoming.method ?? "",
        headers: incoming.headers,
      });
      this.track(response, (now) =>
        decided.why === "listed" ? isTunnelled(now, endpoint) : wayTo(now, endpoint) !== "refuse",
      );
      if (this.pool?.grant !== grant) this.pool = new Pool(grant, this.around.roots);
      const masked = withMasking(grant, { endpoint, headers: incoming.headers }, decided, (name) =>
        this.around.record(endpoint, "masked", name),
      );
      await forward(this.pool, masked, incoming, response, () =>
        this.around.record(endpoint, "allowed", decided.why),
      );
    } catch (error) {
      if (response.headersSent || response.destroyed) return void response.destroy();
      const refusal = this.failure(endpoint, error);
      const isJson = /json/.test(incoming.headers["content-type"] ?? "");
      const headers = { "content-type": isJson ? "application/json" : "text/plain" };
      response.writeHead(refusal.status, statusText(refusal), headers).end(bodyOf(refusal, isJson));
      incoming.resume();
    }
  }
}
