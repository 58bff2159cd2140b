import { jsonStore } from "../../core/store.ts";
import { GRANT_FORMAT, type Grant } from "./grant.ts";
import { tokensFileOf, tokensStore, withTokens } from "./tokens.ts";

/** A session's grant, with its login's tokens as the keeper last gave them. */
export function servedGrant(path: string): Grant | undefined {
  const grant = jsonStore<Grant>(GRANT_FORMAT).read(path);
  const tokens = grant?.hasLogin && tokensStore.read(tokensFileOf(path))?.tokens;
  return tokens ? { ...grant, routes: withTokens(grant.routes, tokens) } : grant;
}

/** A login keeper reaches where logins are renewed, and the hosts that its session lists for MCP servers. */
export function keeperGrant(grant: Grant | undefined): Grant | undefined {
  if (!grant?.keeper?.socket) return undefined;
  const { session, open, listed, implied, upstream, keeper } = grant;
  return {
    session,
    open,
    listed,
    implied,
    upstream,
    socket: grant.keeper.socket,
    login: keeper.hosts,
    routes: [],
  };
}
