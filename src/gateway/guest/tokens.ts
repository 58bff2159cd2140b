import { jsonStore } from "../../core/store.ts";
import type { ProviderRoute, Route } from "./grant.ts";

/** A key or an access token as it is now. */
export interface Token extends Pick<ProviderRoute, "key" | "earlier" | "expiresAt" | "fault"> {
  /** The only base URLs that it may go to. */
  urls?: string[];
}

/** By the `variable` of their routes. */
export type Tokens = Record<string, Token>;

export const tokensStore = jsonStore<{ tokens: Tokens }>(1);

/** Beside a session's grant: where its login keeper puts the tokens that it renews. It mounts the folder alone. */
export const tokensFileOf = (grantFile: string): string => grantFile.replace(/\.json$/, ".login/tokens.json");

/** A provider's route goes if there is no token for it, or only one that is for another address. */
export function withTokens(routes: Route[], tokens: Tokens): Route[] {
  return routes.flatMap((route): Route[] => {
    if (route.kind !== "provider") return [route];
    const { urls = [route.url], key, earlier, expiresAt, fault } = tokens[route.variable] ?? {};
    return key && urls.some((url) => URL.parse(url)?.href === URL.parse(route.url)?.href)
      ? [{ ...route, key, earlier, expiresAt, fault }]
      : [];
  });
}

export const hasExpired = ({ expiresAt = Infinity }: Token): boolean => expiresAt <= Date.now();

/** As after the machine has slept: the keeper will have the next token in a moment. */
export function awaitsRenewal(route: Route): boolean {
  return route.kind === "provider" && hasExpired(route) && !route.fault?.isFinal;
}
