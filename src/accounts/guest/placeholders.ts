import { digest } from "../../core/digest.ts";
import { isTree, type Tree, valueAt } from "../../core/tree.ts";
import type { Account } from "./account.ts";
import {
  allRefreshesOf,
  heldIn,
  isInside,
  isRefreshToken,
  type KeptLogin,
  onlyLogins,
  tokenFile,
} from "./kept.ts";
import { claimsOf, dated, put, tokensIn, unsignedToken } from "./tokens.ts";

/** In the year 2100, so that the harness never tries a refresh token that it does not have. */
const NEVER_MS = Date.UTC(2100, 0);

/** What the gateway knows a placeholder by. It is no secret, and stays the same when the token is renewed. */
export const plainPlaceholder = (seed: string): string => `omh-placeholder-${digest(seed, 24)}`;

/** Some harnesses tell a subscription's token from a key by how it begins. */
export const placeholderFor = (value: string, seed: string): string =>
  `${/^sk-ant-oat\d\d-/.exec(value)?.[0] ?? ""}${plainPlaceholder(seed)}`;

export const seedFor = ({ seed }: KeptLogin, keys: string[]): string => `${seed}/${keys.join(".")}`;

function onlyClaims(claims: Tree, names: string[]): Tree {
  const entries = Object.entries(claims).flatMap(([name, value]) => {
    if (!isTree(value)) return names.includes(name) ? [[name, value]] : [];
    const inner = onlyClaims(value, names);
    return Object.keys(inner).length > 0 ? [[name, inner]] : [];
  });
  return Object.fromEntries(entries);
}

/** A harness reads a web token's claims, so it gets one with those that it needs, and no signature. */
export function standInFor(login: KeptLogin, keys: string[], token: string): string {
  const [claims, seed] = [claimsOf(token), seedFor(login, keys)];
  if (!claims) return placeholderFor(token, seed);
  return unsignedToken({ ...onlyClaims(claims, login.claims), exp: NEVER_MS / 1000 }, plainPlaceholder(seed));
}

export function withPlaceholders(login: KeptLogin, file: Tree, isHidden: (keys: string[]) => boolean): Tree {
  const copy = structuredClone(file);
  for (const [keys, token] of tokensIn(copy))
    if (isHidden(keys)) put(copy, keys, standInFor(login, keys, token));
  return copy;
}

/** A token file as a session has it, if it has it at all. */
export function sessionCopy(login: KeptLogin, account: Account, path: string): Tree | undefined {
  const [file, refreshes] = [tokenFile(account, path), allRefreshesOf(login, account, path)];
  if (isInside(login, account))
    return withPlaceholders(login, file, (keys) => isRefreshToken(refreshes, keys));
  const held = heldIn(login, account).filter((one) => one.path === path && !one.held.variable);
  if (held.length === 0) return undefined;
  const paths = held.map((one) => one.held.token);
  const copy = withPlaceholders(login, onlyLogins(file, paths), () => true);
  // An adapter may hold a token whose name does not say that it is one.
  for (const { keys, value } of held) put(copy, keys, standInFor(login, keys, value));
  for (const { expires } of refreshes) {
    const end = valueAt(copy, expires);
    if (typeof end === "number") put(copy, expires.split("."), dated(end, NEVER_MS));
  }
  return copy;
}
