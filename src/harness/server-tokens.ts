import { isSecret } from "../profile/secrets.ts";
import type { McpServer, Profile } from "../profile/types.ts";
import { namesSecret } from "../secrets/trivial.ts";

const SHORTEST = 8;

/** `--name value` and `--name=value`. */
function flagsIn(args: readonly string[]): [string, string][] {
  return args.flatMap((word, index) => {
    const [, name, value = args[index + 1]] = /^--?([\w-]+)(?:=(.*))?$/s.exec(word) ?? [];
    return name && value && !value.startsWith("-") ? [[name, value]] : [];
  });
}

function namedValues(server: McpServer): [string, string][] {
  return server.transport === "stdio"
    ? [...Object.entries(server.env), ...flagsIn(server.args)]
    : [...Object.entries(server.headers), ...(URL.parse(server.url)?.searchParams ?? [])];
}

/** The tokens that are written into the user's MCP servers, which the agent can read, named for the secret scan. */
export function serverTokens({ mcp }: Pick<Profile, "mcp">): Record<string, string> {
  const tokensOf = (server: McpServer) =>
    namedValues(server)
      .map(([name, value]) => [name.replaceAll("-", "_"), value] as const)
      .filter(([name, value]) => isSecret(["mcp", name], value) && namesSecret(name))
      .filter(([, value]) => value.length >= SHORTEST && !value.includes("${"))
      .map(([name, value]) => [`${server.name}_${name}`, value]);
  return Object.fromEntries(mcp.filter(({ origin }) => origin === "yours").flatMap(tokensOf));
}
