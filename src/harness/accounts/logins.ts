import { existsSync } from "node:fs";
import { join } from "node:path";
import { OmhError } from "../../core/errors.ts";
import { inHome } from "../../core/paths.ts";
import type { Repo } from "../../core/session.ts";
import { merged, type Tree } from "../../core/tree.ts";
import { ACCOUNT_FILE, accountStore } from "../../guest/login/account.ts";
import type { KeptLogin } from "../../guest/login/keeper.ts";
import { parseTokens, tokensIn } from "../../guest/login/tokens.ts";
import type { Adapter } from "../adapter.ts";
import type { Credential } from "./credential.ts";
import { accountFolder, changeAccount } from "./store.ts";

/** Where one repository's logins to remote MCP servers are, for one harness. */
export function serverLoginFolder(repo: Repo, harness: string): string {
  return inHome("keys", repo.key, "mcp", harness);
}

export async function removeServerLogins(repo: Repo, harness: string, dryRun: boolean): Promise<void> {
  const folder = serverLoginFolder(repo, harness);
  if (!existsSync(join(folder, ACCOUNT_FILE))) {
    throw new OmhError(`${harness} has no MCP login for this repository`, {
      remedy: "See what is stored: omh auth status",
    });
  }
  if (!dryRun) await changeAccount(folder, () => undefined);
}

/** The stored logins that a session of this harness holds as files. */
export function loginsOf(
  adapter: Adapter,
  credential: Credential,
  repo: Repo,
  servers: string[],
): Record<string, KeptLogin> {
  const { name, token, auth } = adapter;
  const logins: Record<string, KeptLogin> = {};
  if (credential.login && credential.account) {
    logins.account = {
      folder: accountFolder(name, credential.account),
      tokens: auth.mirror ? [...token, auth.mirror.file] : token,
      settings: adapter.settings,
      mirror: auth.mirror,
      refresh: auth.refresh,
    };
  }
  const folder = serverLoginFolder(repo, name);
  if (auth.mcp && existsSync(join(folder, ACCOUNT_FILE))) {
    logins.servers = { folder, tokens: [auth.mcp.token], refresh: [], servers };
  }
  return logins;
}

/** A database keeps its tokens in rows of JSON, so those are picked out of its bytes. */
function treeOf(path: string, bytes: Buffer): Tree {
  if (!bytes.includes(0)) return parseTokens(path, bytes) ?? {};
  const pairs = [...bytes.toString("latin1").matchAll(/"(\w{1,40})": ?"([!#-~]+)"/g)];
  return Object.fromEntries(pairs.map(([, key = "", value], row) => [row, { [key]: value }]));
}

/** The tokens that a session holds as files, under names for the secret scan. A key stays outside, and is not here. */
export function loginTokens(
  repo: Repo,
  harness: string,
  account: string | undefined,
): Record<string, string> {
  const folders = [...(account ? [accountFolder(harness, account)] : []), serverLoginFolder(repo, harness)];
  const tokens = folders
    .flatMap((folder) => Object.entries(accountStore.read(join(folder, ACCOUNT_FILE))?.files ?? {}))
    .flatMap(([path, content]) => tokensIn(treeOf(path, Buffer.from(content, "base64"))));
  return Object.fromEntries(
    tokens.map(([keys, token]) => [
      [harness, "login", ...keys].join("_").replace(/\W+/g, "_"),
      // Every JSON Web Token begins much alike, and is worthless without its signature.
      token.replace(/^ey[\w-]+\.[\w-]+\.(?=.)/, ""),
    ]),
  );
}

/**
 * A token file with a server's new login in it. Where the adapter says how the file is laid out, nothing of that
 * server's last login stays, since its name may now stand for another provider.
 */
export function withServerLogin({ auth }: Adapter, earlier: Tree, login: Tree): Tree {
  if (!auth.mcp?.refresh) return merged(earlier, login);
  const { under } = auth.mcp.refresh;
  return { ...earlier, ...(under ? { [under]: Object.assign({}, earlier[under], login[under]) } : login) };
}
