import { unescape as unescapePath } from "node:querystring";
import type { RegistryRoute } from "./grant.ts";
import { isListed } from "./hosts.ts";
import { askFor, refused } from "./refusal.ts";
import type { Forward, Request } from "./request.ts";
import { headersWhere, pathUnder, urlAt } from "./rewrite.ts";

const READ_HEADER = /^(accept(-encoding)?|user-agent|range|if-.+|cache-control|content-(type|encoding))$/;
const NPM_AUDIT = /\/-\/npm\/v1\/security\/(advisories\/bulk|audits(\/quick)?)$/;
/** Where an npm registry tells its caller about accounts and tokens, their own included. */
const NPM_ACCOUNT = /^\/(-\/(npm\/v1\/(tokens|user)|user|v1\/(login|done))(\/|$)|auth\/(?!-\/))/i;
const ARCHIVE = /(\.(tgz|whl|tar\.gz|zip|crate|metadata)|\/download)$/;
const GO_CHECKSUMS = /^(\/sumdb\/[^/]+)?\/(supported$|latest$|tile\/)/;

const isAudit = ({ method, url }: Request) => method === "POST" && NPM_AUDIT.test(url.pathname);

export function isRead(request: Request): boolean {
  return request.method === "GET" || request.method === "HEAD" || isAudit(request);
}

function strangeModuleHost(
  { moduleHosts }: RegistryRoute,
  path: string,
  listed: string[],
): string | undefined {
  if (!moduleHosts || GO_CHECKSUMS.test(path)) return undefined;
  const host = path.replace(/^(\/sumdb\/[^/]+)?\/lookup\//, "/").split(/[/@]/)[1] ?? "";
  return isListed([...moduleHosts, ...listed], { host, port: 443 }) && /^[\w.-]+$/.test(host)
    ? undefined
    : host;
}

export function toRegistry(routes: RegistryRoute[], request: Request, listed: string[]): Forward {
  const { endpoint, url } = request;
  if (!isRead(request)) throw refused(endpoint, "it can be read and not written");
  const longestFirst = routes.toSorted((a, b) => b.url.length - a.url.length);
  const under = longestFirst.filter((candidate) => pathUnder(candidate, url) !== undefined);
  // An index often keeps its archives beside its base URL and not under it.
  const candidates = under.length > 0 || !ARCHIVE.test(url.pathname) ? under : longestFirst;
  const [route] = candidates;
  if (!route) throw refused(endpoint, "it is outside the registry's base URL");
  const path = unescapePath(pathUnder(route, url) ?? url.pathname).replace(/\/+/g, "/");
  if (route.kind === "npm" && NPM_ACCOUNT.test(path))
    throw refused(endpoint, "it asks about the account", "Packages can be read, and nothing else.");
  const strange = strangeModuleHost(route, path, listed);
  if (strange !== undefined)
    throw refused(
      endpoint,
      "it names a module on a host that the project does not use",
      askFor({ host: strange, port: 443 }),
    );

  const authorization = candidates.find((candidate) => candidate.authorization)?.authorization;
  const headers = headersWhere(request.headers, (name) => READ_HEADER.test(name));
  return {
    why: route.kind === "site" ? "harness" : "registry",
    url: urlAt(route, url),
    headers: authorization ? { ...headers, authorization } : headers,
    body: isAudit(request) ? (body) => body : "none",
    secret: authorization?.replace(/^\w+ /, ""),
    // An open redirect takes its target from the query.
    followsRedirects: route.kind !== "site" && url.search === "",
  };
}
