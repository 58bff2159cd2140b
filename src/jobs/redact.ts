import { context } from "../core/context.ts";
import { isTree } from "../core/tree.ts";
import { mask } from "../secrets/masking/mask.ts";

const SECRET_NAME = /TOKEN|SECRET|PASSWORD|API.?KEY|ACCESS_KEY|^AUTHORIZATION$/i;
const SHORTEST_SECRET = 8;
const SECRET_SHAPES = [
  /\b(?:gh[pousr]_|github_pat_|glpat-|sk-|xox[abprs]-|AIza|npm_|ya29\.)[\w-]{20,}/g,
  /\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/g,
  // From the start of its word, so that a long one is tried once and not at each `eyJ` in it.
  /(?<![\w-])(?=[\w-]*?\beyJ)[\w-]{13,}\.[\w-]{10,}\.[\w-]{10,}/g,
  /(?<=\bBearer )[\w.~+/=-]{20,}/g,
  /(?<=:\/\/[^\s/:@]{0,100}:)[^\s/@]{1,200}(?=@)/g,
  /-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)/g,
];

export type Redact = (text: string) => string;

/** The values of the variables whose names say that they are secret. */
export function secretValues(variables: Record<string, string | undefined>): string[] {
  return Object.keys(variables).flatMap((name) =>
    SECRET_NAME.test(name) ? (variables[name]?.trim() ?? []) : [],
  );
}

/** What hides the given values, carried credentials, the secrets in this process's environment, and whatever has a token's shape. */
export function redactor(values: readonly string[] = []): Redact {
  const known = [...values, ...secretValues(context().env)].filter(
    (value) => value.length >= SHORTEST_SECRET,
  );
  return (text) =>
    [...known, ...SECRET_SHAPES].reduce<string>(
      (rest, secret) => rest.replaceAll(secret, "[secret]"),
      mask(text),
    );
}

export const scrub: Redact = (text) => redactor()(text);

/** A JSON value with every string in it, keys too, redacted. */
export function redactAll<T>(value: T, redact: Redact = redactor()): T {
  if (typeof value === "string") return redact(value) as T;
  if (Array.isArray(value)) return value.map((item) => redactAll(item, redact)) as T;
  if (!isTree(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [redact(key), redactAll(item, redact)]),
  ) as T;
}

/** At most so many bytes. Redact first: half a secret is not recognised. */
export function clipped(text: string, bytes: number): string {
  if (Buffer.byteLength(text) <= bytes) return text;
  return `${Buffer.from(text)
    .toString("utf8", 0, Math.max(0, bytes - 3))
    .replace(/\ufffd$/, "")}...`;
}
