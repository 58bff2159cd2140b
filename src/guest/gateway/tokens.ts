import type { Route } from "./grant.ts";

/** A key or an access token as it is now. */
export interface Token {
  key: string;
  /** The only base URLs that it may go to. */
  urls?: string[];
}

/** By the `variable` of their routes. */
export type Tokens = Record<string, Token>;

/** A provider's route goes if there is no token for it, or only one that is for another address. */
export function withTokens(routes: Route[], tokens: Tokens): Route[] {
  return routes.flatMap((route): Route[] => {
    if (route.kind !== "provider") return [route];
    const { urls = [route.url], key } = tokens[route.variable] ?? {};
    return key && urls.some((url) => URL.parse(url)?.href === URL.parse(route.url)?.href)
      ? [{ ...route, key }]
      : [];
  });
}
