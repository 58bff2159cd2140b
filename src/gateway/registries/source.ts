import { join } from "node:path";
import { unescape as unescapeText } from "node:querystring";
import type { Environment } from "../../core/context.ts";
import { readSource } from "../../profile/source.ts";
import type { RegistryRoute } from "../guest/grant.ts";
import { endpointOf } from "../guest/hosts.ts";

/** Where a package manager would look for its configuration. */
export interface Places {
  /** The checkout, never a worktree. */
  root: string;
  home: string;
  env: Environment;
}

export interface Registries {
  routes: RegistryRoute[];
  /** The same configuration for the sandbox, without its tokens. Files are by their path there. */
  env?: Record<string, string>;
  files?: Record<string, string>;
  caFiles?: string[];
}

export interface PackageManager {
  stack: string;
  /** Programs that fetch a package and run it, with which MCP servers are started. */
  runners: string[];
  /** The checkout's registry settings, as lines by file name, for the user to accept. */
  committed(root: string): Record<string, string[]>;
  read(places: Places): Registries;
}

export const PLACEHOLDER = "omh-placeholder";

export const configHome = ({ env, home }: Places): string => env.XDG_CONFIG_HOME || join(home, ".config");

export const basic = (user: string, password: string): string =>
  `Basic ${Buffer.from(`${user}:${password}`).toString("base64")}`;

/** `${NAME}`, `${NAME?}` and `${NAME:-default}`. Undefined when one is unset and has no default. */
export function expand(text: string, env: Environment): string | undefined {
  let missing = false;
  const expanded = text.replace(/\$\{(\w+)(?:\?|:?-([^}]*))?\}/g, (_all, name: string, fallback?: string) => {
    missing ||= !env[name] && fallback === undefined;
    return env[name] || fallback || "";
  });
  return missing ? undefined : expanded;
}

export function netrcLogin({ env, home }: Places, url: string): string | undefined {
  const words = (readSource(env.NETRC || join(home, ".netrc")) ?? "").split(/\s+/);
  const host = URL.parse(url)?.hostname;
  const start = words.findIndex((word, index) => word === "machine" && words[index + 1] === host);
  if (start < 0) return undefined;
  const rest = words.slice(start + 2);
  const end = rest.findIndex((word) => word === "machine" || word === "default");
  const entry = end < 0 ? rest : rest.slice(0, end);
  const field = (name: string) => (entry.includes(name) ? entry[entry.indexOf(name) + 1] : undefined);
  return field("password") && basic(field("login") ?? "", field("password") ?? "");
}

/** No route for what is not on the web, such as a folder. A login in the URL wins over `authorization`. */
export function routeFor(
  kind: RegistryRoute["kind"],
  address: string,
  authorization?: string,
): RegistryRoute[] {
  const url = URL.parse(address);
  if (!url || !endpointOf(url)) return [];
  const own = (url.username || url.password) && basic(unescapeText(url.username), unescapeText(url.password));
  const login = own || authorization;
  return [{ kind, url: `${url.origin}${url.pathname}`, ...(login && { authorization: login }) }];
}
