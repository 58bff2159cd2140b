import { digest } from "../../core/digest.ts";
import { isTree, type Tree, valueAt } from "../../core/tree.ts";
import { isDue } from "../../guest/login/refresh.ts";
import { expiryAt, hasToken, parseTokens, tokenBytes, tokensIn } from "../../guest/login/tokens.ts";
import type { Adapter } from "../adapter.ts";
import { type Credential, type Key, placeholderFor } from "./credential.ts";
import { readAccount } from "./store.ts";

/** A login as a seat has it: the gateway holds the access token, and the harness's files hold placeholders. */

/** In the year 2100, so that the harness never tries a refresh token that it does not have. */
const NEVER_MS = Date.UTC(2100, 0);
const WEB_TOKEN = /^ey[\w-]+\.[\w-]+\./;

/** The account's access tokens for which the adapter names an `api`. */
export function accessTokens({ name, token: paths, auth }: Adapter, account: string) {
  const files = readAccount(name, account)?.files ?? {};
  return auth.refresh.flatMap((refresh) => {
    const { api, file, save, token, expires } = refresh;
    const at = Object.keys(save).find((path) => save[path] === "access_token");
    return (file ? [file] : paths).flatMap((path) => {
      const tree = parseTokens(path, Buffer.from(files[path] ?? "", "base64")) ?? {};
      const value = at && valueAt(tree, at);
      if (!api || !at || !value || typeof value !== "string") return [];
      const [ends, canRenew] = [expiryAt(tree, expires) ?? Infinity, Boolean(valueAt(tree, token))];
      return { path, tree, at, value, api, expires, ends, canRenew, isDue: isDue(refresh, tree) };
    });
  });
}

type AccessToken = ReturnType<typeof accessTokens>[number];

/** A harness reads a web token's claims, so it gets one that says when it ends, and nothing of its owner. */
function decoyFor(token: string, seed: string): string {
  if (!WEB_TOKEN.test(token)) return placeholderFor(token, seed);
  const parts = [{ alg: "none" }, { exp: NEVER_MS / 1000 }].map((part) => JSON.stringify(part));
  return [...parts.map((part) => Buffer.from(part).toString("base64url")), `omh-${digest(seed, 28)}`].join(
    ".",
  );
}

function put(tree: Tree, keys: string[], value: unknown): void {
  const table = keys.slice(0, -1).reduce((inner, key) => inner[key] as Tree, tree);
  table[keys.at(-1) ?? ""] = value;
}

/** Another provider's table is left out, or the harness might choose it. */
function decoyFile(whole: Tree, held: AccessToken[], seed: string): Tree {
  const isOfOther = (key: string, value: unknown) =>
    isTree(value) && hasToken(value) && !held.some(({ at }) => at.startsWith(`${key}.`));
  const tree = structuredClone(Object.fromEntries(Object.entries(whole).filter((one) => !isOfOther(...one))));
  for (const [keys, token] of tokensIn(tree)) put(tree, keys, decoyFor(token, `${seed}/${keys.join(".")}`));
  for (const { expires } of held) {
    const end = valueAt(tree, expires);
    if (typeof end === "number")
      put(tree, expires.split("."), end === expiryAt(tree, expires) ? NEVER_MS : NEVER_MS / 1000);
  }
  return tree;
}

/** Undefined if the gateway can hold no part of the account's login. */
export function heldLogin(adapter: Adapter, account: string): Credential | undefined {
  const tokens = accessTokens(adapter, account);
  if (tokens.length === 0) return undefined;
  const seed = `${adapter.name}/${account}`;
  const keys = tokens.flatMap(({ at, value, api: { also, ...api } }): Key[] => {
    const setup = { args: [], unless: [], env: {}, files: {} };
    const provider = { name: at, keys: [], header: "Authorization: Bearer {{key}}", ...api, ...setup };
    const placeholder = decoyFor(value, `${seed}/${at}`);
    return [api["base-url"], ...also].map((baseUrl) => ({
      variable: at,
      provider,
      baseUrl,
      value,
      placeholder,
    }));
  });
  const decoys = tokens.map(({ path, tree }) => {
    const inFile = tokens.filter((one) => one.path === path);
    return [path, `${tokenBytes(path, decoyFile(tree, inFile, seed))}`];
  });
  return { account, keys, env: adapter.auth.env, baseUrls: {}, decoys: Object.fromEntries(decoys) };
}
