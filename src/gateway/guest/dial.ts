import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { request } from "node:http";
import { connect, isIP, type LookupFunction, type Socket } from "node:net";
import { networkInterfaces } from "node:os";
import { connect as connectTls, type SecureContext } from "node:tls";
import { isNear } from "./addresses.ts";
import type { Grant, Upstream } from "./grant.ts";
import { bare, type Endpoint, endpointOf, isAddress, isListed, isLoopback, LOCALHOST } from "./hosts.ts";
import { routesTo } from "./policy.ts";
import { askFor, loopbackApart, refused } from "./refusal.ts";

const CONNECT_TIMEOUT_MS = 30_000;
const OPTIONS = {
  autoSelectFamily: true,
  // Node gives each address a quarter of a second, which a far server or a busy machine overruns.
  autoSelectFamilyAttemptTimeout: 3000,
  noDelay: true,
  allowHalfOpen: true,
  keepAlive: true,
  keepAliveInitialDelay: 60_000,
};

export function proxyFor(upstream: Upstream, { host, port }: Endpoint, secure: boolean): URL | undefined {
  const exempt = (upstream.noProxy ?? "").split(/[\s,]+/).some((entry) => {
    const name = entry.toLowerCase().replace(/^\*?\./, "");
    return name === "*" || [host, `${host}:${port}`].some((own) => `.${own}`.endsWith(`.${name}`));
  });
  const proxy = secure ? upstream.httpsProxy : upstream.httpProxy;
  if (!proxy || exempt || isLoopback(host)) return undefined;
  return new URL(proxy.includes("://") ? proxy : `http://${proxy}`);
}

export function proxyHeaders({ username, password }: URL): Record<string, string> {
  const login = `${decodeURIComponent(username)}:${decodeURIComponent(password)}`;
  return username ? { "proxy-authorization": `Basic ${Buffer.from(login).toString("base64")}` } : {};
}

async function ready<T extends Socket>(socket: T, event: string): Promise<T> {
  try {
    await once(socket, event, { signal: AbortSignal.timeout(CONNECT_TIMEOUT_MS) });
    return socket.on("error", () => {});
  } catch (error) {
    socket.destroy();
    throw error instanceof Error && error.name === "AbortError" ? new Error("it did not answer") : error;
  }
}

function open(host: string, port: number, addresses?: string[]): Promise<Socket> {
  const found = addresses?.map((address) => ({ address, family: isIP(address) }));
  const given: LookupFunction | undefined = found && ((_host, _options, done) => done(null, found));
  return ready(connect({ ...OPTIONS, host, port, lookup: given }), "connect");
}

const resolve = async (host: string) =>
  (await lookup(bare(host), { all: true })).map(({ address }) => address);

/** For an endpoint that the user named, so that wherever it leads is meant. */
function openNamed({ loopback, isLoopbackApart }: Upstream, { host, port }: Endpoint): Promise<Socket> {
  if (!isLoopback(host)) return open(bare(host), port);
  if (loopback) return open(loopback, port);
  return open(LOCALHOST, port, ["127.0.0.1", "::1"]).catch((error) => {
    throw isLoopbackApart ? loopbackApart(port) : error;
  });
}

/** Throws unless one of a name's addresses may be connected to, and returns those that may. */
export function permitted(grant: Grant, endpoint: Endpoint, addresses: string[], own: string[]): string[] {
  const at = (address: string) => ({
    host: isIP(address) === 6 ? `[${address}]` : address,
    port: endpoint.port,
  });
  const listed = [...grant.listed, ...grant.implied];
  const allowed = addresses.filter((address) => !isNear(address, own) || isListed(listed, at(address)));
  if (allowed.length > 0) return allowed;
  throw refused(endpoint, "it leads to the user's machine or its link", askFor(at(addresses[0] ?? "")));
}

async function ownAddresses({ loopback }: Upstream): Promise<string[]> {
  const interfaces = Object.values(networkInterfaces()).flatMap((each) => each ?? []);
  return [...interfaces.map(({ address }) => address), ...(loopback ? await resolve(loopback) : [])];
}

export function startTls(socket: Socket, host: string, secureContext: SecureContext): Promise<Socket> {
  const name = isAddress(host) ? { host: bare(host) } : { servername: host };
  return ready(connectTls({ socket, secureContext, ...name, rejectUnauthorized: true }), "secureConnect");
}

export async function dialProxy(upstream: Upstream, proxy: URL, roots: () => SecureContext): Promise<Socket> {
  const endpoint = endpointOf(proxy);
  if (!endpoint)
    throw new Error(`the user's proxy is ${proxy.protocol}, and omh speaks only to HTTP proxies`);
  const socket = await openNamed(upstream, endpoint);
  return proxy.protocol === "https:" ? startTls(socket, endpoint.host, roots()) : socket;
}

async function tunnelThrough(proxy: URL, socket: Socket, { host, port }: Endpoint): Promise<Socket> {
  const path = `${host}:${port}`;
  const headers = { host: path, ...proxyHeaders(proxy) };
  const asked = request({ method: "CONNECT", path, headers, createConnection: () => socket }).end();
  try {
    const [answer, , head] = await once(asked, "connect", {
      signal: AbortSignal.timeout(CONNECT_TIMEOUT_MS),
    });
    if (answer.statusCode !== 200) throw new Error(`the user's proxy answered ${answer.statusCode}`);
    if (head.length > 0) socket.unshift(head);
    return socket;
  } catch (error) {
    asked.on("error", () => {}).destroy();
    socket.destroy();
    throw error;
  }
}

/** Connects to an endpoint that policy has passed. The addresses that are checked are the ones that are used. */
export async function dial(
  grant: Grant,
  endpoint: Endpoint,
  secure: boolean,
  roots: () => SecureContext,
): Promise<Socket> {
  const { upstream } = grant;
  const proxy = proxyFor(upstream, endpoint, secure);
  if (proxy && isAddress(endpoint.host) && routesTo(grant, endpoint).length === 0)
    permitted(grant, endpoint, [bare(endpoint.host)], []);
  if (proxy) return tunnelThrough(proxy, await dialProxy(upstream, proxy, roots), endpoint);
  if (isLoopback(endpoint.host) || routesTo(grant, endpoint).length > 0) return openNamed(upstream, endpoint);
  const addresses = permitted(grant, endpoint, await resolve(endpoint.host), await ownAddresses(upstream));
  return open(bare(endpoint.host), endpoint.port, addresses);
}
