import { fetch } from "undici";
import { maskedJson } from "../secrets/masking/mask.ts";
import { dispatcherFor } from "./dispatcher.ts";
import type { Limits } from "./limits.ts";
import type { Login } from "./login.ts";

export const PAGE_SIZE = 100;
/** Anything shorter could be an ordinary word. */
const SHORTEST_TOKEN = 16;
/** The other fields name branches and commits, and must arrive as they are. */
const PROSE_FIELDS = /title|body|description|message/;
const TIMEOUT_MS = 30_000;
const KEPT_CHARACTERS = 8_000_000;

interface Answer {
  body: string;
  headers: Record<string, string>;
}

/** The answers last given, by URL. The least recently used go first. */
class Answers {
  private readonly byUrl = new Map<string, Answer>();
  private characters = 0;

  get(url: string): Answer | undefined {
    return this.byUrl.get(url);
  }

  forget(url: string): void {
    this.characters -= weightOf(this.byUrl.get(url));
    this.byUrl.delete(url);
  }

  keep(url: string, answer: Answer): void {
    this.forget(url);
    this.byUrl.set(url, answer);
    this.characters += weightOf(answer);
    for (const oldest of this.byUrl.keys()) {
      if (this.characters <= KEPT_CHARACTERS) break;
      this.forget(oldest);
    }
  }
}

const weightOf = (answer: Answer | undefined) => (answer ? answer.body.length + 2000 : 0);

/** An ETag covers only the body, so a full last page stays "not modified" when another appears after it. */
function mayGainNextPage({ body, headers }: Answer): boolean {
  return (
    body.startsWith("[") && !headers.link?.includes('rel="next"') && JSON.parse(body).length >= PAGE_SIZE
  );
}

interface Request {
  method: string;
  headers: Record<string, string>;
  body?: string;
}

/** The fetch under Octokit. Every read is conditional, and nothing is sent while a rate limit lasts. */
export function transport(
  login: Login,
  limits: Limits,
): (url: string, request: Request) => Promise<Response> {
  const api = new URL(login.baseUrl);
  const dispatcher = dispatcherFor(api);
  const answers = new Answers();
  return async (url, { method, headers, body: unmasked }) => {
    const body = unmasked && maskedJson(JSON.parse(unmasked), { fields: PROSE_FIELDS });
    if (new URL(url).origin !== api.origin) throw new Error("a link in its answer leads to another host");
    if (limits.pausedMs() > 0) return Response.json({ message: "Not sent." }, { status: 429 });
    const known = method === "GET" ? answers.get(url) : undefined;
    const response = await fetch(url, {
      method,
      body: login.token.length < SHORTEST_TOKEN ? body : body?.replaceAll(login.token, "[secret]"),
      headers: known?.headers.etag ? { ...headers, "if-none-match": known.headers.etag } : headers,
      signal: AbortSignal.timeout(TIMEOUT_MS),
      dispatcher: await dispatcher(),
    });
    // Read here, because Octokit takes a body that breaks off for an empty one.
    const fresh = { body: await response.text(), headers: Object.fromEntries(response.headers) };
    const isLimited = limits.note(response.status, response.headers, fresh.body);
    const [answer, status] =
      known && response.status === 304 ? [known, 200] : [fresh, isLimited ? 429 : response.status];
    if (method === "GET" && status === 200) {
      if (!answer.headers["content-type"]?.includes("json")) throw new Error("its answer is not JSON");
      if (answer === known || !mayGainNextPage(answer)) answers.keep(url, answer);
      else answers.forget(url);
    }
    const copy = new Response(answer.body || null, { status, headers: answer.headers });
    // Paging reads the URL, which a made response lacks.
    return Object.defineProperty(copy, "url", { value: url });
  };
}
