import type { Grant, Route } from "./grant.ts";
import { type Endpoint, endpointOf, entryFor, isListed, isLoopback, sameEndpoint } from "./hosts.ts";
import { carriesPlaceholder, toProvider } from "./provider.ts";
import { refused, unlisted } from "./refusal.ts";
import { isRead, toRegistry } from "./registry.ts";
import type { Forward, Request } from "./request.ts";

export function routesTo(grant: Grant, endpoint: Endpoint): Route[] {
  return grant.routes.filter(({ url }) => sameEndpoint(endpointOf(url), endpoint));
}

export function isTunnelled(grant: Grant, endpoint: Endpoint): boolean {
  return (
    (grant.open && !isLoopback(endpoint.host)) ||
    isListed([...grant.listed, ...grant.implied, ...grant.login], endpoint)
  );
}

/** The origin of a model at this endpoint, if there is something to hide from it. */
export function maskedModelAt({ masks, models }: Grant, endpoint: Endpoint): string | undefined {
  return masks?.length ? models?.find((origin) => sameEndpoint(endpointOf(origin), endpoint)) : undefined;
}

/** What becomes of a connection. A listed host is read only where there is a secret to add or to hide. */
export function wayTo(grant: Grant, endpoint: Endpoint): "tunnel" | "read" | "refuse" {
  const routes = routesTo(grant, endpoint);
  if (!isTunnelled(grant, endpoint)) return routes.length > 0 ? "read" : "refuse";
  const addsSecret = routes.some((route) => route.kind === "provider" || route.authorization);
  return addsSecret || maskedModelAt(grant, endpoint) ? "read" : "tunnel";
}

/** A server may decode a path again, or take `\` and `;` for separators, and so climb out of a route. */
function isPlainPath({ pathname }: URL): boolean {
  const decoded = pathname.replace(/%2f/gi, "/").replace(/%2e/gi, ".");
  return !/%(25|5c|00|3f|23|3b)|;/i.test(pathname) && !/\/\.\.?(\/|$)/.test(decoded);
}

/** Throws a Refusal, or says what to send. Nothing is looked up or sent here. */
export function judge(grant: Grant, request: Request): Forward {
  const { endpoint, url, headers } = request;
  const routes = routesTo(grant, endpoint).filter((route) => route.url.startsWith(url.protocol));
  const providers = routes.filter((route) => route.kind === "provider");
  const registries = routes.filter((route) => route.kind !== "provider");
  const forProvider = carriesPlaceholder(providers, request);
  const wantsToken = isRead(request) && registries.some(({ authorization }) => authorization);
  if (isTunnelled(grant, endpoint) && !forProvider && !(wantsToken && isPlainPath(url)))
    return { why: "listed", url, headers, body: "stream" };
  if (routes.length === 0) throw unlisted(endpoint, grant.unneeded);
  if (!isPlainPath(url)) throw refused(endpoint, "its path can be read in two ways");
  const isUnpaid = grant.harness && !grant.routes.some(({ kind }) => kind === "provider");
  if (isUnpaid && !isRead(request) && registries.every(({ kind }) => kind === "site")) {
    const advice = `Ask the user to run: omh auth ${grant.harness}. For a model that needs none: omh allow ${entryFor(endpoint)}`;
    throw refused(endpoint, "the session has no login or key", advice);
  }
  return forProvider || registries.length === 0
    ? toProvider(providers, request, isTunnelled(grant, endpoint))
    : toRegistry(registries, request, grant.listed);
}
