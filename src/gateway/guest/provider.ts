import type { ProviderRoute } from "./grant.ts";
import { vetModelRequest } from "./model-request.ts";
import { type Refusal, refused } from "./refusal.ts";
import type { Forward, Request } from "./request.ts";
import { headersWhere, pathUnder, urlAt } from "./rewrite.ts";
import { hasExpired } from "./tokens.ts";

const KEY_HEADERS = ["authorization", "x-api-key", "x-goog-api-key", "api-key"];

/** Credentials, and the headers with which a model router lets its caller pick the next hop. */
const UNSAFE_HEADER = /auth|key|token|secret|cookie|host|url|target|forward|override|rewrite|config/;

/** Asking a model. Files, batches, stores and fine-tuning keep data where others can fetch it. */
export const MODEL_CALL =
  /(\/(messages(\/count_tokens)?|responses(\/compact|\/input_tokens)?|completions|embeddings)|:((streamG|g)enerateContent|countTokens|(batchE|e)mbedContents?))$/;

/** Each credential that a request shows, with the header that it is in. */
function credentialsIn(
  routes: ProviderRoute[],
  { headers, url }: Request,
): [header: string, value: string][] {
  const names = [
    ...KEY_HEADERS,
    ...routes.flatMap(({ header }) => header?.replace(/:.*/, "").toLowerCase() ?? []),
  ];
  const found = [
    ...names.map((name): [string, string] => [name, `${headers[name] ?? ""}`]),
    ...url.searchParams.getAll("key").map((key): [string, string] => ["x-goog-api-key", key]),
  ];
  return found.filter(([, value]) => value);
}

const shows =
  ({ placeholder, isInside, key, earlier = [] }: ProviderRoute) =>
  ([, credential]: [string, string]) =>
    [placeholder, ...(isInside ? [key, ...earlier] : [])].some((own) => credential.includes(own));

export function carriesPlaceholder(routes: ProviderRoute[], request: Request): boolean {
  return routes.some((route) => credentialsIn(routes, request).some(shows(route)));
}

function keyHeader(route: ProviderRoute, credentials: [string, string][]): Record<string, string> {
  const [shownIn, shown = ""] = credentials.find(shows(route)) ?? [];
  const header = route.header ?? `${shownIn}: ${/^bearer /i.test(shown) ? "Bearer " : ""}{{key}}`;
  const [, name = "", template = ""] = /^([^:]+):\s*(.*)$/.exec(header) ?? [];
  return { [name.toLowerCase()]: template.split("{{key}}").join(route.key) };
}

/** Not a 401, on which a harness would try its own refresh and report only that. */
function expired({ endpoint }: Request, { fault }: ProviderRoute): Refusal {
  const advice = `Its renewal failed: ${fault?.reason ?? "there was no answer"}. Ask the user to run: omh auth status`;
  return refused(endpoint, "the login's token has expired", advice);
}

/** `trusted` is for a host that the user has listed, where any request may be made with their key. */
export function toProvider(routes: ProviderRoute[], request: Request, trusted: boolean): Forward {
  const { endpoint, method, url } = request;
  const credentials = credentialsIn(routes, request);
  if (!credentials.every((credential) => routes.some((route) => shows(route)(credential))))
    throw refused(endpoint, "it carries a key that is not this session's");
  const under = routes.filter((route) => pathUnder(route, url) !== undefined);
  const route = under.find((candidate) => credentials.some(shows(candidate)));
  const target = route ?? under[0];
  if (!target) throw refused(endpoint, "it is outside the provider's base URL", "The key works only there.");
  if (method === "TRACE") throw refused(endpoint, "its answer would show the key", "Use another method.");
  if (route && hasExpired(route)) throw expired(request, route);
  const reads = method === "GET" || method === "HEAD";
  const isCall =
    method === "POST" &&
    (MODEL_CALL.test(url.pathname) || route?.calls?.some((end) => url.pathname.endsWith(end)));
  const isFree = trusted || (route?.isInside && !reads && !isCall);
  if (!isFree && !reads && !(route && isCall))
    throw refused(endpoint, "only model requests under this session's key may send data");

  const headers = {
    ...headersWhere(request.headers, (name) => !UNSAFE_HEADER.test(name)),
    ...(route && keyHeader(route, credentials)),
    ...(!isFree && !reads && { "content-type": "application/json" }),
    "accept-encoding": "identity",
  };
  const vetted = reads ? "none" : (body: Buffer) => vetModelRequest(endpoint, body, url.pathname);
  return {
    why: "provider",
    url: urlAt(target, url),
    headers,
    body: isFree ? "stream" : vetted,
    secret: route?.key,
  };
}
