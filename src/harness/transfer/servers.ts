import { isDeepStrictEqual } from "node:util";
import { isTree, type Tree, valueAt } from "../../core/tree.ts";
import { inHome } from "../../home/layout.ts";
import { readServers } from "../../profile/mcp.ts";
import { addServers } from "../../profile/servers.ts";
import { parseServers, type ServerSpec } from "../render/mcp.ts";
import { hostPathIn, readNative } from "./host.ts";
import { type Importing, orSkipped, type Result, type Source, skipped } from "./outcome.ts";

/** Keys that need no word in omh's own format. */
const UNDERSTOOD = ["enabled", "disabled", "bearer_token_env_var"];

function inOurWords({ name: _, ...server }: ServerSpec): Tree {
  const { transport, ...rest } = server;
  const given = Object.entries(rest).filter(([, value]) => Object.keys(value).length > 0);
  return { ...(transport === "stdio" ? {} : { type: transport }), ...Object.fromEntries(given) };
}

/** Claude Code keeps a project's private servers in the same file, and they are not for every repository. */
function projectServers(document: Tree, path: string): Result[] {
  return Object.entries(isTree(document.projects) ? document.projects : {}).flatMap(([root, project]) =>
    Object.keys((isTree(project) && project.mcpServers) || {}).map((name) =>
      skipped(name, `${path} has it for ${root} alone. Add it with: omh config mcp add`),
    ),
  );
}

export async function importServers(
  { path, plugin }: Source,
  { adapter, dryRun }: Importing,
): Promise<Result[]> {
  const binding = adapter.capabilities.mcp;
  const native = (await readNative(path)) ?? {};
  if (!binding) return [];
  // A plugin's .mcp.json may list its servers with nothing around them.
  const document =
    plugin && path.endsWith(".mcp.json") && !native.mcpServers ? { mcpServers: native } : native;
  const { servers, unread, extra } = parseServers(binding, document);
  const held = readServers(inHome.servers(), "yours").map(({ origin: _, path: __, ...server }) => server);
  const results = [
    ...unread.map((name) => skipped(name, "omh cannot read its form")),
    ...projectServers(document, path),
  ];

  for (const server of servers) {
    const { name } = server;
    const entry = (valueAt(document, binding.key) as Record<string, Tree>)[name] ?? {};
    if ("url" in server && entry.bearer_token_env_var) {
      server.headers = { ...server.headers, Authorization: `Bearer \${${entry.bearer_token_env_var}}` };
    }
    const hostPath = "command" in server && hostPathIn([server.command, ...server.args].join(" "));
    const lost = extra.get(name)?.filter((key) => !UNDERSTOOD.includes(key)) ?? [];
    if (entry.enabled === false || entry.disabled === true) results.push(skipped(name, "it is switched off"));
    else if (JSON.stringify(server).includes("PLUGIN_ROOT"))
      results.push(skipped(name, "it runs from its plugin's folder, which no sandbox has"));
    else if (held.some((one) => isDeepStrictEqual(one, JSON.parse(JSON.stringify(server)))))
      results.push({ name, status: "present" });
    else {
      const notes = [
        hostPath && `it names ${hostPath}, which no sandbox has`,
        lost.length > 0 && `without its ${lost.join(", ")}`,
      ];
      const note = notes.filter(Boolean).join("; ") || undefined;
      const add = async (): Promise<Result[]> => {
        const [refused] = (await addServers({ [name]: inOurWords(server) }, path, dryRun)).skipped;
        return [refused ? skipped(name, refused.reason) : { name, status: "added", note }];
      };
      results.push(...(await orSkipped(name, add)));
    }
  }
  return results;
}
