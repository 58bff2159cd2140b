import { ignored } from "../../core/debug.ts";
import { isTree, type Tree, valueAt } from "../../core/tree.ts";
import { basic } from "../../gateway/registries/source.ts";
import type { Adapter } from "../../harness/adapter.ts";
import type { McpServer } from "../../profile/types.ts";
import { call } from "../../sandbox/call.ts";
import { guestOf } from "../../sandbox/run.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { aheadFor, type Refresh } from "../guest/refresh.ts";
import { isWord, timeOf } from "../guest/tokens.ts";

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
  const { under, client, secret: secretPath, ...paths } = auth.mcp.refresh;
  const logins = under ? file[under] : file;
  const [[key = "", login] = [], other] = Object.entries(isTree(logins) ? logins : {});
  if (!isTree(login) || other) return undefined;
  const secret = secretPath && valueAt(login, secretPath);
  if (!isWord(secret) && /secret":"[^"]/i.test(JSON.stringify(login))) return undefined;
  const [id, ends] = [valueAt(login, client), timeOf(valueAt(login, paths.expires))];
  if (typeof id !== "string" || !ends || !valueAt(login, paths.token)) return undefined;
  const endpoint = await call(guestOf(sandbox), "findTokenEndpoint", { url: server.url }).catch(ignored);
  if (!endpoint) return undefined;
  const { url, resource, methods = [] } = endpoint;
  // The header is the way that OAuth prefers, and the one to assume where a server names none.
  const isInBody = methods.includes("client_secret_post") && !methods.includes("client_secret_basic");
  const body = {
    client_id: id,
    ...(resource && { resource }),
    ...(isWord(secret) && isInBody && { client_secret: secret }),
  };
  return {
    ...{ ...paths, url, form: true, body },
    ...(isWord(secret) && !isInBody && { authorization: basic(id, secret) }),
    ...{ entry: under ? [under, key] : [key], aheadMs: aheadFor(ends - Date.now()) },
  };
}
