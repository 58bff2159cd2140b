import { GUEST } from "../../core/paths.ts";
import { isTree, type Tree, valueAt } from "../../core/tree.ts";
import { aheadFor, type Refresh, type TokenEndpoint } from "../../guest/login/refresh.ts";
import { expiryAt } from "../../guest/login/tokens.ts";
import type { Adapter } from "../../harness/adapter.ts";
import type { McpServer } from "../../profile/types.ts";
import { runInSandbox } from "../sandbox/run.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";

/**
 * How omh can refresh the login that has just been made to `server`, if it can. The address is settled now, in a
 * sandbox that no agent has touched, so that nothing later can send the token elsewhere.
 */
export async function refreshFor(
  sandbox: Sandbox,
  { auth }: Adapter,
  server: McpServer,
  file: Tree,
): Promise<Refresh | undefined> {
  if (!auth.mcp?.refresh || !("url" in server)) return undefined;
  const { under, client, ...paths } = auth.mcp.refresh;
  const logins = under ? file[under] : file;
  const [[key = "", login] = [], other] = Object.entries(isTree(logins) ? logins : {});
  // A client with a secret has several ways to show it, and the file does not say which.
  if (!isTree(login) || other || /secret":"[^"]/i.test(JSON.stringify(login))) return undefined;
  const [id, ends] = [valueAt(login, client), expiryAt(login, paths.expires)];
  if (typeof id !== "string" || !ends || !valueAt(login, paths.token)) return undefined;
  const find = ["/usr/bin/node", `${GUEST.bin}/token-endpoint.mjs`, server.url];
  const { code, stdout } = await runInSandbox(sandbox, find);
  if (code !== 0) return undefined;
  const { url, resource }: TokenEndpoint = JSON.parse(stdout);
  return {
    ...{ ...paths, url, form: true, body: { client_id: id, ...(resource && { resource }) } },
    ...{ entry: under ? [under, key] : [key], aheadMs: aheadFor(ends - Date.now()) },
  };
}
