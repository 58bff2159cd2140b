import { Agent, type ClientRequestArgs, type IncomingMessage, request, type ServerResponse } from "node:http";
import type { Duplex, Readable } from "node:stream";
import type { SecureContext } from "node:tls";
import { dial, dialProxy, proxyFor, proxyHeaders, startTls } from "./dial.ts";
import type { Grant } from "./grant.ts";
import { type Endpoint, endpointOf, isAddress, isLoopback } from "./hosts.ts";
import { Refusal } from "./refusal.ts";
import type { Forward } from "./request.ts";
import { headersWhere } from "./rewrite.ts";
import { sweepBehind } from "./sweep.ts";

/** Above what any provider accepts. */
const MAX_BODY_BYTES = 64 * 1024 * 1024;
const MAX_REDIRECTS = 5;
const IDLE_MS = 30_000;
const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|expect|host)$/;

const endToEnd = (name: string) => !HOP_BY_HOP.test(name);

/** One session's connections to the outside, kept open between requests. */
export class Pool extends Agent {
  constructor(
    readonly grant: Grant,
    private readonly roots: () => SecureContext,
  ) {
    super({ keepAlive: true, maxFreeSockets: 16, timeout: IDLE_MS });
  }

  /** `host` is the origin, so that a plain connection is never taken for a secure one. */
  override createConnection(
    { host }: ClientRequestArgs,
    done?: (error: Error | null, socket: Duplex) => void,
  ) {
    this.connect(new URL(host ?? "")).then(
      (socket) => done?.(null, Object.assign(socket, { allowHalfOpen: false })),
      (error) => done?.(error, undefined as never),
    );
    return undefined;
  }

  /** Many proxies tunnel to port 443 alone, so plain HTTP is handed to them as a request. */
  plainProxy(url: URL): URL | undefined {
    return url.protocol === "http:"
      ? proxyFor(this.grant.upstream, endpointOf(url) as Endpoint, false)
      : undefined;
  }

  private async connect(origin: URL): Promise<Duplex> {
    const [endpoint, secure] = [endpointOf(origin) as Endpoint, origin.protocol === "https:"];
    const proxy = this.plainProxy(origin);
    if (proxy) return dialProxy(this.grant.upstream, proxy, this.roots);
    const socket = await dial(this.grant, endpoint, secure, this.roots);
    return secure ? startTls(socket, endpoint.host, this.roots()) : socket;
  }
}

async function readAll(stream: Readable): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream.iterator({ destroyOnReturn: false })) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) throw new Refusal("it is too large", "omh blocked a body of over 64 MB.", 413);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

interface Outgoing extends Pick<Forward, "url" | "headers"> {
  method: string;
  body: Buffer | IncomingMessage | undefined;
  signal: AbortSignal;
}

function send(pool: Pool, outgoing: Outgoing): Promise<IncomingMessage> {
  const { method, url, body, signal } = outgoing;
  const proxy = pool.plainProxy(url);
  const stream = Buffer.isBuffer(body) ? undefined : body;
  const headers = {
    ...headersWhere(outgoing.headers, (name) => endToEnd(name) && (!!stream || name !== "content-length")),
    ...(stream?.headers["transfer-encoding"] && { "transfer-encoding": "chunked" }),
    ...(proxy && proxyHeaders(proxy)),
    host: url.host,
  };
  const path = `${proxy ? url.origin : ""}${url.pathname}${url.search}`;
  return new Promise((resolve, reject) => {
    const asked = request({ agent: pool, host: url.origin, method, path, headers, signal });
    asked.once("response", (answer) => {
      asked.off("error", failed).on("error", () => {});
      resolve(answer);
    });
    // A server may close an idle connection just as it is taken up again.
    const failed = (error: NodeJS.ErrnoException) =>
      asked.reusedSocket && error.code === "ECONNRESET" && !stream
        ? resolve(send(pool, outgoing))
        : reject(error);
    asked.on("error", failed);
    if (stream) stream.pipe(asked);
    else asked.end(body);
    if (stream) sweepBehind(stream);
  });
}

/** Registries keep their archives in storage whose host no configuration names. */
function storageAt(location: string | undefined, from: URL): URL | undefined {
  const url = location === undefined ? null : URL.parse(location, from.href);
  const host = url && endpointOf(url)?.host;
  const elsewhere = url?.protocol === "https:" && url.origin !== from.origin && !url.username;
  return host && elsewhere && !isLoopback(host) && !isAddress(host) ? url : undefined;
}

async function follow(pool: Pool, outgoing: Outgoing, left: number): Promise<IncomingMessage> {
  const answer = await send(pool, outgoing);
  const redirects = left > 0 && !outgoing.body && [301, 302, 303, 307, 308].includes(answer.statusCode ?? 0);
  const url = redirects ? storageAt(answer.headers.location, outgoing.url) : undefined;
  if (!url) return answer;
  answer.resume();
  const headers = headersWhere(outgoing.headers, (name) => name !== "authorization");
  return follow(pool, { ...outgoing, url, headers }, left - 1);
}

/** An error page may quote the key that it was shown, and a cookie may stand for it. */
async function answerWithout(
  secret: string,
  answer: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const hide = (text: string) => text.replaceAll(secret, "held-by-omh");
  const kept = headersWhere(answer.headers, (name) => endToEnd(name) && name !== "set-cookie");
  for (const [name, value] of Object.entries(kept)) response.setHeader(name, hide(`${value}`));
  response.statusCode = answer.statusCode ?? 502;
  if (response.statusCode < 300 || response.statusCode === 304) return stream(answer, response);
  const body = await readAll(answer);
  response.removeHeader("content-length");
  response.removeHeader("content-encoding");
  response.end(
    answer.headers["content-encoding"] ? "" : Buffer.from(hide(body.toString("latin1")), "latin1"),
  );
}

function stream(answer: IncomingMessage, response: ServerResponse): void {
  if (answer.readableLength === 0) response.flushHeaders();
  answer.once("error", () => response.destroy()).pipe(response);
  sweepBehind(answer);
}

/** Carries out what policy decided. It throws only while nothing has been answered. */
export async function forward(
  pool: Pool,
  decided: Forward,
  incoming: IncomingMessage,
  response: ServerResponse,
  onAnswer: () => void,
): Promise<void> {
  const gone = new AbortController();
  response.once("close", () => response.writableFinished || gone.abort());
  const { url, headers, body: rule, secret } = decided;
  const body = rule === "none" ? undefined : rule === "stream" ? incoming : rule(await readAll(incoming));
  const outgoing = { method: incoming.method ?? "GET", url, headers, body, signal: gone.signal };
  const answer = await follow(pool, outgoing, decided.followsRedirects ? MAX_REDIRECTS : 0);
  onAnswer();
  if (secret) return answerWithout(secret, answer, response);
  response.writeHead(answer.statusCode ?? 502, headersWhere(answer.headers, endToEnd));
  return stream(answer, response);
}
