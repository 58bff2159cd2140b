/** What the host tells the gateway about one session. The two sides share nothing else. */

import type { Mask } from "../../secrets/masking/marks.ts";

export const GRANT_FORMAT = 1;

/** Where things are inside the gateway's container. Sandboxes mount `volume` too, read-only. */
export const GATEWAY = {
  grants: "/omh/grants",
  traffic: "/omh/traffic",
  volume: "/omh/gateway",
  sockets: "/omh/gateway/sockets",
} as const;

/** Beside the grants: the id of the gateway that is to take new connections. Any other finishes what it carries. */
export const CURRENT_FILE = "current";
/** The status with which that other one ends. images/host/gateway-keeper.sh then removes it. */
export const DRAINED_STATUS = 75;

/** Beside the grants: the authority that sandboxes trust, and those that the gateway does. */
export const AUTHORITY_FILE = "authority.key";
export const ROOTS_FILE = "roots.pem";

/** Why the last renewal failed. It is final where the provider refused the refresh token. */
export interface Fault {
  reason: string;
  isFinal: boolean;
}

/** A model API. A request that shows `placeholder` goes on with `header`, filled with `key`. */
export interface ProviderRoute {
  kind: "provider";
  url: string;
  variable: string;
  placeholder: string;
  key: string;
  /** Such as `Authorization: Bearer {{key}}`. With none, the key goes where the placeholder came. */
  header?: string;
  /** How the paths end, other than those of model requests, to which the harness must post. */
  calls?: string[] | undefined;
  /** The sandbox has the key itself, as `placeholder` or one of `earlier`, and may ask for anything with it. */
  isInside?: true;
  earlier?: string[] | undefined;
  expiresAt?: number | undefined;
  fault?: Fault | undefined;
}

/** A package registry, or another host that can be read and not written. */
export interface RegistryRoute {
  kind: "npm" | "python" | "go" | "cargo" | "site";
  url: string;
  authorization?: string;
  /** A Go proxy fetches from whichever host a module's path names, so only these may be named. */
  moduleHosts?: string[];
}

export type Route = ProviderRoute | RegistryRoute;

export interface Grant {
  session: string;
  /** The name of the session's socket. Knowing it is what makes a client that session. */
  socket: string;
  /** Whose keys the routes hold. */
  harness?: string;
  account?: string;
  /** Whether every host but the user's own machine is tunnelled. */
  open: boolean;
  /** A read-only seat, which `allow_hosts` never widens. */
  isSeat?: true;
  /** `allow_hosts`, as written. */
  listed: string[];
  /** Tunnelled like `listed`: remote MCP servers, and model servers that take no key. */
  implied: string[];
  /** Tunnelled too: the harness's hosts while a login is being made, or a model server when nothing pays. */
  login: string[];
  /** Set where the providers' routes hold a login's tokens, of which its keeper has the latest. */
  hasLogin?: true | undefined;
  /** The login keeper's own socket, and the hosts where it renews, which the sandbox is not given. */
  keeper?: { socket?: string; hosts: string[] } | undefined;
  /** Refused like any other, but expected to be. */
  unneeded?: string[];
  routes: Route[];
  upstream: Upstream;
  /** Carried credentials, which no request to a model may hold. */
  masks?: Mask[] | undefined;
  /** The origins of the harness's models. While there are masks, they are read even where no key is added. */
  models?: string[] | undefined;
}

/** How the gateway reaches the outside. */
export interface Upstream {
  /** The name of the user's loopback, where the gateway does not share it. */
  loopback?: string;
  /** Rootless Docker's host network is a namespace of its own, whose loopback is not the user's. */
  isLoopbackApart?: true;
  httpProxy?: string;
  httpsProxy?: string;
  noProxy?: string;
}

/** What became of a session's requests to one host. */
export interface TrafficRow {
  host: string;
  port: number;
  verdict: "allowed" | "blocked" | "failed" | "masked";
  /** The kind of route, `listed` or `unlisted`, why the request went no further, or the name of what was masked. */
  why: string;
  count: number;
  last: string;
}
