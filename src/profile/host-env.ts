import type { Environment } from "../core/context.ts";
import type { McpServer, Profile } from "./types.ts";
import { hostVariableOf } from "./variables.ts";

export interface HostReference {
  /** The variable in the sandbox. */
  name: string;
  /** The variable on the host. */
  from: string;
  wantedBy: string;
  optional: boolean;
}

function referencesOf(server: McpServer): HostReference[] {
  const texts =
    server.transport === "stdio"
      ? [server.command, ...server.args, ...Object.values(server.env)]
      : [server.url, ...Object.values(server.headers)];
  // The sandbox has its own of these, and the host's paths mean nothing there.
  const references = texts
    .join("\n")
    .matchAll(/\$\{(?!(?:HOME|PATH|PWD|USER|TMPDIR|OMH_\w*)\b)([A-Za-z_]\w*)(:-[^}]*)?\}/g);
  return [...references].map(([, name = "", fallback]) => ({
    name,
    from: name,
    wantedBy: `the MCP server ${server.name}`,
    optional: fallback !== undefined,
  }));
}

/** Every variable that `[env]` or one of the user's MCP servers takes from the host. */
export function hostReferences({ settings, mcp }: Profile): HostReference[] {
  const ofServers = mcp.filter(({ origin }) => origin === "yours").flatMap(referencesOf);
  const ofSettings = Object.entries(settings.env).flatMap(([name, value]) => {
    const from = hostVariableOf(value);
    return from ? [{ name, from, wantedBy: `env.${name}`, optional: false }] : [];
  });
  return [...ofSettings, ...ofServers.filter(({ name }) => !Object.hasOwn(settings.env, name))];
}

/** The values that enter the sandbox from the host's environment, by their names there. All are secrets. */
export function passedFromHost(profile: Profile, hostEnv: Environment): Record<string, string> {
  return Object.fromEntries(
    hostReferences(profile).flatMap(({ name, from }) =>
      typeof hostEnv[from] === "string" ? [[name, hostEnv[from]]] : [],
    ),
  );
}
