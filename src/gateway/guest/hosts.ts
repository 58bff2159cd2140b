import { isIPv4, isIPv6 } from "node:net";

export interface Endpoint {
  /** Canonical: lower case, punycode, no final dot, and an IPv6 address in brackets. */
  host: string;
  port: number;
}

export interface HostPattern {
  host: string;
  wildcard: boolean;
  port: number | undefined;
}

export const LOCALHOST = "localhost";
const WEB_PORTS = [443, 80];
const LOOPBACK = /^(?:(?:.+\.)?localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]|host\.docker\.internal)$/;
const AUTHORITY = /^(\[[\da-f:.]+\]|[^\s/\\:*@?#%,[\]]+)(?::(\d{1,5}))?$/i;
const NAME = /^(?=.{1,253}$)[\w-]{1,63}(?:\.[\w-]{1,63})*$/;

export const bare = (host: string): string => host.replace(/^\[|\]$/g, "");
/** Node's pattern for IPv6 is slow to compile, so a name never reaches it. */
export const isAddress = (host: string): boolean => (host.includes(":") ? isIPv6 : isIPv4)(bare(host));
export const isLoopback = (host: string): boolean => LOOPBACK.test(host);

/** The user's machine has several names, and a port on it is one service under all of them. */
const identity = (host: string): string => (isLoopback(host) ? LOCALHOST : host);

export function parsePattern(text: string): HostPattern | undefined {
  const wildcard = text.startsWith("*.");
  const [, written, digits] = AUTHORITY.exec(wildcard ? text.slice(2) : text) ?? [];
  const host = written && URL.parse(`http://${written}`)?.hostname.replace(/\.$/, "");
  const port = digits === undefined ? undefined : Number(digits);
  if (!host || port === 0 || (port ?? 0) > 65535) return undefined;
  return (isAddress(host) ? !wildcard : NAME.test(host)) ? { host, wildcard, port } : undefined;
}

export function formatPattern({ host, wildcard, port }: HostPattern): string {
  return `${wildcard ? "*." : ""}${host}${port === undefined ? "" : `:${port}`}`;
}

/** The target of a CONNECT. */
export function parseEndpoint(text: string): Endpoint | undefined {
  const pattern = parsePattern(text);
  return pattern?.port && !pattern.wildcard ? { host: pattern.host, port: pattern.port } : undefined;
}

export function endpointOf(url: string | URL): Endpoint | undefined {
  const parsed = typeof url === "string" ? URL.parse(url) : url;
  if (parsed?.protocol !== "http:" && parsed?.protocol !== "https:") return undefined;
  return parseEndpoint(`${parsed.hostname}:${parsed.port || (parsed.protocol === "https:" ? 443 : 80)}`);
}

/** The shortest entry for `allow_hosts` that lets an endpoint through. */
export function entryFor({ host, port }: Endpoint): string {
  return WEB_PORTS.includes(port) && !isLoopback(host) ? host : `${identity(host)}:${port}`;
}

export function sameEndpoint(one: Endpoint | undefined, other: Endpoint): boolean {
  return one?.port === other.port && identity(one.host) === identity(other.host);
}

/** An entry with no port stands for the web's two. `*.example.com` does not stand for `example.com`. */
export function isListed(entries: string[], { host, port }: Endpoint): boolean {
  return entries.map(parsePattern).some((pattern) => {
    if (!pattern || !(pattern.port ? [pattern.port] : WEB_PORTS).includes(port)) return false;
    if (!pattern.wildcard) return identity(pattern.host) === identity(host);
    if (isLoopback(host)) return isLoopback(pattern.host);
    return !isAddress(host) && host.endsWith(`.${pattern.host}`);
  });
}

export const withoutLogin = (url: string): string => url.replace(/(?<=\/\/)[^/\s]*@/g, "");
