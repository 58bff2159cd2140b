import { isDeepStrictEqual } from "node:util";
import { isTree, type Tree } from "../../core/tree.ts";

export const MAX_TOKEN_FILE_BYTES = 256 << 10;

const SECRET = /^(access|refresh)$|(token|key|secret)$/i;
/** A number below this counts seconds, and one above it milliseconds. */
const MOST_SECONDS = 1e11;

export const isWord = (value: unknown): value is string =>
  typeof value === "string" && /^[!-~]+$/.test(value);

/** A token file as a tree, or undefined if it is broken. One that is not JSON holds a bare token. */
export function parseTokens(path: string, bytes: Buffer): Tree | undefined {
  if (bytes.length > MAX_TOKEN_FILE_BYTES) return undefined;
  const text = new TextDecoder().decode(bytes).trim();
  if (!path.endsWith(".json")) return { token: text };
  try {
    const tree: unknown = JSON.parse(text);
    return isTree(tree) ? tree : undefined;
  } catch {
    return undefined;
  }
}

export function tokenBytes(path: string, tree: Tree): Buffer {
  return Buffer.from(path.endsWith(".json") ? JSON.stringify(tree) : String(tree.token));
}

/** The top-level keys that `only` lists, or all of them if it lists none. */
export function partOf(tree: Tree, only: readonly string[]): Tree {
  return Object.fromEntries(Object.entries(tree).filter(([key]) => only.length === 0 || only.includes(key)));
}

export function hasToken(tree: Tree): boolean {
  return tokensIn(tree).length > 0;
}

/** Each token, with the keys that lead to it. */
export function tokensIn(tree: Tree, above: string[] = []): [keys: string[], token: string][] {
  return Object.entries(tree).flatMap(([key, value]): [string[], string][] => {
    if (isTree(value)) return tokensIn(value, [...above, key]);
    return SECRET.test(key) && isWord(value) ? [[[...above, key], value]] : [];
  });
}

/** Without each table that holds a refresh token. */
export function withoutRotating(tree: Tree): Tree {
  const entries = Object.entries(tree);
  if (entries.some(([key, value]) => /^refresh(_?token)?$/i.test(key) && isWord(value))) return {};
  const kept = entries.map(([key, value]) => [key, isTree(value) ? withoutRotating(value) : value] as const);
  return Object.fromEntries(kept.filter(([, value]) => !isDeepStrictEqual(value, {})));
}

/** Any of a login's files as a tree. A database keeps its tokens in rows of JSON, which are picked out of its bytes. */
export function treeOf(path: string, bytes: Buffer): Tree {
  if (!bytes.includes(0)) return parseTokens(path, bytes) ?? {};
  const pairs = [...bytes.toString("latin1").matchAll(/"(\w{1,40})": ?"([!#-~]+)"/g)];
  return Object.fromEntries(pairs.map(([, key = "", value], row) => [row, { [key]: value }]));
}

/** Unlike a dotted path, keys may hold dots, as the names of MCP servers do. */
export function pick(tree: unknown, keys: string[]): unknown {
  return keys.reduce(
    (inner, key) => (isTree(inner) && Object.hasOwn(inner, key) ? inner[key] : undefined),
    tree,
  );
}

/** Replaces a value that is there. */
export function put(tree: Tree, keys: string[], value: unknown): void {
  const table = pick(tree, keys.slice(0, -1));
  if (isTree(table)) table[keys.at(-1) ?? ""] = value;
}

/** Undefined unless it is a JSON Web Token. */
export function claimsOf(token: unknown): Tree | undefined {
  const claims = typeof token === "string" ? /^ey[\w-]+\.([\w-]+)\./.exec(token)?.[1] : undefined;
  return claims ? (parseTokens("claims.json", Buffer.from(claims, "base64url")) ?? {}) : undefined;
}

export function unsignedToken(claims: Tree, signature: string): string {
  const parts = [{ alg: "none" }, claims].map((part) =>
    Buffer.from(JSON.stringify(part)).toString("base64url"),
  );
  return [...parts, signature].join(".");
}

/** Milliseconds since 1970, from those, from seconds or from a JSON Web Token. */
export function timeOf(value: unknown): number | undefined {
  const time = claimsOf(value)?.exp ?? value;
  if (typeof time !== "number") return undefined;
  return time < MOST_SECONDS ? time * 1000 : time;
}

/** The time `ms`, written as `like` is. */
export function dated(like: unknown, ms: number): unknown {
  const [claims, seconds] = [claimsOf(like), Math.floor(ms / 1000)];
  if (claims) return unsignedToken({ ...claims, exp: seconds }, "unsigned");
  return typeof like === "number" && like < MOST_SECONDS ? seconds : ms;
}
