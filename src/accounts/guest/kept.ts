import { posix } from "node:path";
import { isTree, type Tree, valueAt } from "../../core/tree.ts";
import type { Token, Tokens } from "../../gateway/guest/tokens.ts";
import type { Account } from "./account.ts";
import type { Mirror } from "./mirror.ts";
import { endOf, type Refresh, tokenKeys } from "./refresh.ts";
import { isWord, parseTokens, tokensIn, treeOf } from "./tokens.ts";

/** A token that the gateway adds to requests, while the sandbox has a placeholder. */
interface HeldToken {
  /** The token file that it is in, if not any. */
  file?: string | undefined;
  /** Its dotted path there. */
  token: string;
  urls: string[];
  calls: string[];
  /** The variable that takes its placeholder, where the harness needs no file. */
  variable?: string | undefined;
}

/** A stored login, and how one session has it. */
export interface KeptLogin {
  /** Where its account file is. */
  folder: string;
  /** Those of its files that hold tokens. */
  tokens: string[];
  refresh: Refresh[];
  /** Whether the session may have its access tokens, as long as the account says so too. */
  inside: boolean;
  held: HeldToken[];
  /** Makes this account's placeholders differ from another's. */
  seed: string;
  /** The claims of a web token that the harness reads, and that its placeholder therefore keeps. */
  claims: string[];
  /** The variables with which the harness runs to renew it. */
  env?: Record<string, string>;
  /** The session's MCP servers. Its gateway would refuse a refresh for any other. */
  servers?: string[];
  /** The harness's settings. A login that includes this file only adds to it. */
  settings?: string | undefined;
  mirror?: Mirror | undefined;
}

export const bytesOf = ({ files }: Account, path: string): Buffer =>
  Buffer.from(files?.[path] ?? "", "base64");
export const tokenFile = (account: Account, path: string): Tree =>
  parseTokens(path, bytesOf(account, path)) ?? {};
export const isInside = (login: KeptLogin, account: Account): boolean =>
  login.inside && account.inside !== false;

/** What a token is called in routes, in faults and to the user. */
export const tokenName = (path: string, keys: string[]): string =>
  `${posix.basename(path)}:${keys.join(".")}`;

const isFor =
  (path: string) =>
  ({ file = path }: { file?: string | undefined }) =>
    file === path;

export function refreshesOf(login: KeptLogin, account: Account, path: string): Refresh[] {
  const ofServers = Object.entries(account.servers ?? {}).flatMap(([name, refresh]) =>
    refresh && login.servers?.includes(name) ? refresh : [],
  );
  return [...login.refresh, ...ofServers].filter(isFor(path));
}

/** Also those of servers that this session lacks, since another session's keeper spends their tokens. */
export function allRefreshesOf(login: KeptLogin, account: Account, path: string): Refresh[] {
  return refreshesOf({ ...login, servers: Object.keys(account.servers ?? {}) }, account, path);
}

/** Whether these keys lead to a refresh token that omh spends, and that no session may therefore have. */
export function isRefreshToken(refreshes: Refresh[], keys: string[]): boolean {
  return refreshes.some((refresh) => `${tokenKeys(refresh)}` === `${keys}`);
}

/** A file without the logins that none of these paths leads into, since a harness might choose one of them. */
export function onlyLogins(file: Tree, paths: string[]): Tree {
  const isOther = ([key, value]: [string, unknown]) =>
    isTree(value) && tokensIn(value).length > 0 && !paths.some((path) => path.startsWith(`${key}.`));
  return Object.fromEntries(Object.entries(file).filter((entry) => !isOther(entry)));
}

/** When the token at `keys` ends, and what stands in the way of its renewal. */
function lifeOf(login: KeptLogin, account: Account, path: string, keys: string[]): Partial<Token> {
  const file = tokenFile(account, path);
  const isBeside = (one: Refresh) => `${tokenKeys(one).slice(0, -1)}` === `${keys.slice(0, -1)}`;
  const refresh = login.refresh.filter(isFor(path)).find(isBeside);
  if (!refresh) return {};
  const fault = isWord(valueAt(file, refresh.token))
    ? account.faults?.[tokenName(path, tokenKeys(refresh))]
    : { reason: "it has no refresh token", isFinal: true };
  return { expiresAt: endOf(refresh, file), fault };
}

/** The held tokens that an account has. */
export function heldIn(login: KeptLogin, account: Account) {
  return login.tokens.flatMap((path) =>
    login.held.filter(isFor(path)).flatMap((held) => {
      const [keys, value] = [held.token.split("."), valueAt(tokenFile(account, path), held.token)];
      return isWord(value) ? [{ held, path, keys, value, name: tokenName(path, keys) }] : [];
    }),
  );
}

/** The tokens for which the gateway serves a session, as they are now. */
export function gatewayTokens(login: KeptLogin, account: Account): Tokens {
  if (!isInside(login, account)) {
    return Object.fromEntries(
      heldIn(login, account).map(({ held, path, keys, value, name }) => [
        name,
        { key: value, urls: held.urls, ...lifeOf(login, account, path, keys) },
      ]),
    );
  }
  const paths = new Set([...login.tokens, ...Object.keys(account.files ?? {})]);
  const all = [...paths].flatMap((path) =>
    tokensIn(treeOf(path, bytesOf(account, path))).map(([keys, key]) => ({ path, keys, key })),
  );
  // By value, since a database has the same tokens as its mirror, under other keys.
  const spent = all.filter(({ path, keys }) => isRefreshToken(allRefreshesOf(login, account, path), keys));
  const entries = all
    .filter(({ key }) => !spent.some((refresh) => refresh.key === key))
    .map(({ path, keys, key }) => [tokenName(path, keys), { key, ...lifeOf(login, account, path, keys) }]);
  return Object.fromEntries(entries);
}
