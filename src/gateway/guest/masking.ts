/** Carried credentials stop here, on their way to a model. */
import { inAnyJson } from "../../secrets/masking/forms.ts";
import { markFor } from "../../secrets/masking/marks.ts";
import { type Hit, Masker, type Replacement, replaceSpans } from "../../secrets/masking/masker.ts";
import type { Grant } from "./grant.ts";
import type { Endpoint } from "./hosts.ts";
import { maskedModelAt } from "./policy.ts";
import { MODEL_CALL } from "./provider.ts";
import { refused } from "./refusal.ts";
import type { Forward, Request } from "./request.ts";

/** A password that is an ordinary word must not change what the protocol says. */
const PROTOCOL_KEY = /^(type|role|model|name|effort|status|format|required|enum)$/;
const BASE64_KEY = /^(data|file_data|url|image_url|signature|encrypted_content|thought_?signature)$/i;
const BASE64 = /^(data:[^,]*,)?[\w+/=-]{200}/;
/** A shorter value turns up by chance in an image's base64. */
const SHORTEST_IN_BASE64 = 12;

const maskers = new WeakMap<Grant, Masker>();

function maskerOf(grant: Grant): Masker {
  const masker = maskers.get(grant) ?? new Masker(grant.masks ?? [], inAnyJson);
  maskers.set(grant, masker);
  return masker;
}

function isEscaped(json: string, at: number): boolean {
  let first = at;
  while (json.charCodeAt(first - 1) === 0x5c) first--;
  return (at - first) % 2 === 1;
}

/** Walks the strings of some JSON, forwards only. Parsing it and writing it out again takes several times as long. */
class Strings {
  open = -1;
  close = -1;
  private lastOpen = -1;
  private lastClose = -1;

  constructor(readonly json: string) {}

  /** Moves to the first string that ends after `at`. */
  reach(at: number): void {
    while (this.close < at) {
      this.lastOpen = this.open;
      this.lastClose = this.close;
      this.open = this.quoteAfter(this.close);
      this.close = this.quoteAfter(this.open);
    }
  }

  get key(): string {
    const isValue = /^\s*:\s*\[?\s*$/.test(this.json.slice(this.lastClose + 1, this.open));
    return isValue ? this.json.slice(this.lastOpen + 1, this.lastClose) : "";
  }

  get isKey(): boolean {
    return /^\s*:/.test(this.json.slice(this.close + 1, this.close + 9));
  }

  private quoteAfter(from: number): number {
    let at = this.json.indexOf('"', from + 1);
    while (at >= 0 && isEscaped(this.json, at)) at = this.json.indexOf('"', at + 1);
    return at < 0 ? this.json.length : at;
  }
}

/** What goes in a hit's place, or nothing if it is there by chance or cannot be changed. */
function replacementFor(strings: Strings, { name, start, end, isWord }: Hit): string | undefined {
  strings.reach(start);
  const { json, open, key } = strings;
  if (start < open) return isWord ? undefined : markFor(name);
  const unit = json.slice(Math.max(0, start - 4), start).search(/u[\da-f]{0,3}$/i);
  if (isEscaped(json, start) || (unit >= 0 && isEscaped(json, Math.max(0, start - 4) + unit)))
    return undefined;
  // The model wrote its own thinking, and the provider refuses any that no longer fits its signature.
  if (key === "thinking" || (isWord && (strings.isKey || PROTOCOL_KEY.test(key)))) return undefined;
  if (!BASE64_KEY.test(key) || !BASE64.test(json.slice(open + 1, open + 400))) return markFor(name);
  return end - start < SHORTEST_IN_BASE64 ? undefined : "A".repeat(end - start);
}

/** The same body always gives the same result, so the provider's prompt cache holds. */
export function maskRequest(grant: Grant, body: Buffer): { body: Buffer; names: string[] } {
  const hits = maskerOf(grant).hitsIn(body);
  if (hits.length === 0) return { body, names: [] };
  const strings = new Strings(body.toString("latin1"));
  const [names, replacements] = [new Set<string>(), [] as Replacement[]];
  for (const hit of hits) {
    const text = replacementFor(strings, hit);
    if (text === undefined) continue;
    replacements.push({ start: hit.start, end: hit.end, text });
    names.add(hit.name.replace(/~\d+$/, ""));
  }
  return { body: replaceSpans(body, replacements), names: [...names] };
}

/** Adds masking to a request for a model. An upload to a provider that the user listed is none. */
export function withMasking(
  grant: Grant,
  { endpoint, headers }: Pick<Request, "endpoint" | "headers">,
  decided: Forward,
  onMasked: (name: string) => void,
): Forward {
  const { body: rule, why, url } = decided;
  const isForModel = why === "provider" || (maskedModelAt(grant, endpoint) && MODEL_CALL.test(url.pathname));
  const isUpload = rule === "stream" && /^multipart\/|octet-stream/.test(headers["content-type"] ?? "");
  if (!grant.masks?.length || !isForModel || rule === "none" || isUpload) return decided;
  if (rule === "stream" && (headers["content-encoding"] ?? "identity") !== "identity")
    throw refused(endpoint, "its body is compressed, so carried secrets cannot be masked in it");
  return {
    ...decided,
    body(read) {
      const { body, names } = maskRequest(grant, rule === "stream" ? read : rule(read));
      for (const name of names) onMasked(name);
      return body;
    },
  };
}

/** A program can put a credential in the name of a host, and the names are stored. */
export function maskEndpoint(grant: Grant | undefined, endpoint: Endpoint): Endpoint {
  return grant?.masks?.length ? { ...endpoint, host: maskerOf(grant).mask(endpoint.host) } : endpoint;
}
