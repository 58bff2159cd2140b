import type { IncomingHttpHeaders } from "node:http";
import type { Route } from "./grant.ts";

export function headersWhere(
  headers: IncomingHttpHeaders,
  keep: (name: string) => boolean,
): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => keep(name)));
}

/** The request's path and query, less any credential, at the route's own origin whatever name the client used. */
export function urlAt(route: Route, { pathname, searchParams, search }: URL): URL {
  const url = new URL(new URL(route.url).origin);
  url.pathname = pathname;
  url.search = search;
  for (const name of searchParams.keys()) {
    if (/auth|key|token|secret|password|^_method$/i.test(name)) url.searchParams.delete(name);
  }
  return url;
}

/** The part of a path that lies under a route's base, with its leading slash. */
export function pathUnder(route: Route, { pathname }: URL): string | undefined {
  const base = new URL(route.url).pathname.replace(/\/$/, "");
  return `${pathname}/`.startsWith(`${base}/`) ? pathname.slice(base.length) : undefined;
}
