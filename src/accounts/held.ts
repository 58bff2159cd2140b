import { posix } from "node:path";
import type { ProviderRoute } from "../gateway/guest/grant.ts";
import type { Adapter } from "../harness/adapter.ts";
import type { Account } from "./guest/account.ts";
import { bytesOf, gatewayTokens, heldIn, type KeptLogin, onlyLogins, tokenFile } from "./guest/kept.ts";
import { plainPlaceholder, seedFor, standInFor } from "./guest/placeholders.ts";
import { tokensIn, treeOf } from "./guest/tokens.ts";
import { accountFolder } from "./store.ts";

/** A stored login, as one session has it. */
export interface SessionLogin {
  kept: KeptLogin;
  routes: ProviderRoute[];
  /** The placeholders that the harness takes from variables. */
  env: Record<string, string>;
  /** What the account holds and the session does not get, since the gateway cannot hold it. */
  leftOut: string[];
}

/** An adapter may also say where a token goes beside how it is refreshed, as `api`. */
function heldTokensOf({ auth }: Adapter): Adapter["auth"]["held"] {
  const ofRefresh = auth.refresh.flatMap(({ api, file, save }) => {
    const token = Object.keys(save).find((path) => save[path] === "access_token");
    return api && token ? [{ file, token, urls: [api["base-url"], ...api.also], also: [], calls: [] }] : [];
  });
  return [...auth.held, ...ofRefresh];
}

/** A harness with a long-lived token stores a whole login only when it is asked to have that inside. */
export const wantsInside = ({ auth }: Adapter, { inside }: Account): boolean =>
  inside ?? auth["long-lived"] !== undefined;

function keptLogin(adapter: Adapter, account: string, { inside = false, isSeat = false }): KeptLogin {
  const { name, token, settings, always, auth } = adapter;
  return {
    ...{ folder: accountFolder(name, account), seed: `${name}/${account}`, inside, settings },
    ...{ refresh: auth.refresh, claims: auth.claims, mirror: auth.mirror },
    tokens: auth.mirror ? [...token, auth.mirror.file] : token,
    held: heldTokensOf(adapter).map(({ also, ...held }) => ({
      ...held,
      urls: [...held.urls, ...(isSeat ? [] : also)],
    })),
    env: { ...always.env, ...auth.env },
  };
}

function leftOutOf(kept: KeptLogin, stored: Account): string[] {
  const held = heldIn(kept, stored);
  const known = kept.tokens.flatMap((path) => tokensIn(tokenFile(stored, path)).map(([, token]) => token));
  return Object.keys(stored.files ?? {}).flatMap((path) => {
    const [file, name] = [treeOf(path, bytesOf(stored, path)), posix.basename(path)];
    if (!kept.tokens.includes(path)) {
      const hasOwnKey = tokensIn(file).some(
        ([keys, token]) => keys.at(-1) === "key" && !known.includes(token),
      );
      return hasOwnKey ? [`a key in ${name}`] : [];
    }
    const paths = held.flatMap((one) => (one.path === path ? one.held.token : []));
    return Object.keys(file).filter((table) => !(table in onlyLogins(file, paths)));
  });
}

/** The gateway has the access tokens, and the harness has placeholders. */
export function loginOutside(
  adapter: Adapter,
  account: string,
  stored: Account,
  isSeat = false,
): SessionLogin {
  const kept = keptLogin(adapter, account, { isSeat });
  const [held, tokens] = [heldIn(kept, stored), gatewayTokens(kept, stored)];
  const routes = held.flatMap(({ held: { urls, calls }, keys, name, value }) =>
    urls.map((url): ProviderRoute => {
      const { expiresAt, fault } = tokens[name] ?? {};
      const placeholder = plainPlaceholder(seedFor(kept, keys));
      return { kind: "provider", url, variable: name, placeholder, key: value, calls, expiresAt, fault };
    }),
  );
  const env = held.flatMap(({ held: { variable }, keys, value }) =>
    variable ? [[variable, standInFor(kept, keys, value)]] : [],
  );
  return { kept, routes, env: Object.fromEntries(env), leftOut: leftOutOf(kept, stored) };
}

/** A route on which the sandbox's own token, and no other, may ask for anything. */
export function insideRoute(url: string, variable: string, key: string): ProviderRoute {
  return { kind: "provider", url, variable, placeholder: key, key, isInside: true };
}

/** The sandbox has the access tokens, and the gateway knows them, so that it can refuse any other. */
export function loginInside(adapter: Adapter, account: string, stored: Account): SessionLogin {
  const kept = keptLogin(adapter, account, { inside: true });
  const routes = Object.entries(gatewayTokens(kept, stored)).flatMap(([name, token]) =>
    adapter.hosts.map((host) => ({ ...insideRoute(`https://${host}/`, name, token.key), ...token })),
  );
  return { kept, routes, env: {}, leftOut: [] };
}
