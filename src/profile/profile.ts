import { OmhError } from "../core/errors.ts";
import type { Repo } from "../core/session.ts";
import { shellQuote } from "../core/text.ts";
import { keyOf } from "./assignments.ts";
import { type Catalogue, featureOwning, loadCatalogue } from "./catalogue.ts";
import { isOn } from "./features.ts";
import { commandFor, layerFile } from "./layers.ts";
import { select, selectionNotices } from "./selection.ts";
import { type Resolution, resolveSettings } from "./settings.ts";
import type { Settings } from "./settings-schema.ts";
import type { McpServer, Profile } from "./types.ts";
import { hostVariableOf, literalOf } from "./variables.ts";

/** Outside a checkout there is only your layer. */
export function loadSettings(repo: Repo | undefined): Settings {
  return resolveSettings(repo).settings;
}

/** Why `[mcp.<name>.env]` could have no effect, if so. */
export function overrideFault({ mcp, features }: Catalogue, name: string): string | undefined {
  const server = [...mcp, ...features.flatMap((feature) => feature.mcp)].find((known) => known.name === name);
  if (!server) return `your catalogue has no MCP server called ${name}`;
  return server.transport === "stdio" ? undefined : `${name} is a remote server, so it has no environment`;
}

function checkOverrides(repo: Repo | undefined, { winners }: Resolution, catalogue: Catalogue): void {
  for (const { path, layer } of winners.values()) {
    const fault = path[0] === "mcp" && overrideFault(catalogue, path[1] ?? "");
    if (!fault) continue;
    throw new OmhError("invalid_settings", `${layerFile(repo, layer)}: ${keyOf(path)}: ${fault}`, {
      remedy: `Add the server with omh config mcp add, or drop the key: ${commandFor(layer, "unset")} ${shellQuote(keyOf(path))}`,
    });
  }
}

function withOverrides(server: McpServer, { mcp }: Settings): McpServer {
  if (server.transport !== "stdio" || !Object.hasOwn(mcp, server.name)) return server;
  const overrides = Object.entries(mcp[server.name]?.env ?? {}).map(([name, value]) => {
    const from = hostVariableOf(value);
    return [name, from ? `\${${from}}` : literalOf(value)];
  });
  return { ...server, env: { ...server.env, ...Object.fromEntries(overrides) } };
}

/** Reads what this checkout's sessions are given. It writes nothing and needs no `omh init`. */
export function loadProfile(repo: Repo | undefined): Profile {
  const resolution = resolveSettings(repo);
  const catalogue = loadCatalogue(repo);
  checkOverrides(repo, resolution, catalogue);
  const { settings } = resolution;
  const { use } = settings;
  const servers = select(catalogue.mcp, use.mcp);
  const switchedOn = catalogue.features.filter(({ name }) => isOn(name, settings));
  // `memory` is a common name for a server. The user's own is never dropped, and half a feature would mislead.
  const displaced = servers.flatMap(({ name }) => featureOwning(switchedOn, "mcp", name) ?? []);
  const features = switchedOn.filter((feature) => !displaced.includes(feature));
  return {
    settings,
    features: features.map(({ name }) => name),
    rules: [...select(catalogue.rules, use.rules), ...features.flatMap(({ rules }) => rules)],
    skills: select(catalogue.skills, use.skills),
    mcp: [...servers, ...features.flatMap(({ mcp }) => mcp)].map((server) => withOverrides(server, settings)),
    commands: select(catalogue.commands, use.commands),
    subagents: select(catalogue.subagents, use.subagents),
    hooks: [...select(catalogue.hooks, use.hooks), ...features.flatMap(({ hooks }) => hooks)],
    notices: [
      ...catalogue.notices,
      ...selectionNotices(catalogue, use),
      ...displaced.map(
        ({ name }) =>
          `omh's ${name} is off, because your own MCP server has its name. Rename yours, or: omh config set omh.${name} false`,
      ),
    ],
  };
}
