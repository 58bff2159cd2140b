import { existsSync } from "node:fs";
import { join } from "node:path";
import { OmhError } from "../core/errors.ts";
import type { Repo } from "../core/session.ts";
import { merged, type Tree } from "../core/tree.ts";
import type { Adapter } from "../harness/adapter.ts";
import { inHome } from "../home/layout.ts";
import type { Credential } from "./credential.ts";
import { ACCOUNT_FILE, accountIn } from "./guest/account.ts";
import { gatewayTokens, type KeptLogin } from "./guest/kept.ts";
import { tokensIn, treeOf } from "./guest/tokens.ts";
import { accountFolder, changeAccount } from "./store.ts";

/** Where one repository's logins to remote MCP servers are, for one harness. */
export function serverLoginFolder(repo: Repo, harness: string): string {
  return inHome.keys(repo.key, "mcp", harness);
}

export async function removeServerLogins(repo: Repo, harness: string, dryRun: boolean): Promise<void> {
  const folder = serverLoginFolder(repo, harness);
  if (!existsSync(join(folder, ACCOUNT_FILE))) {
    throw new OmhError("not_found", `${harness} has no MCP login for this repository`, {
      remedy: "See what is stored: omh auth status",
    });
  }
  if (!dryRun) await changeAccount(folder, () => undefined);
}

/** This repository's logins to the session's MCP servers. Their access tokens are inside. */
export function serverLogins({ name, auth }: Adapter, repo: Repo, servers: string[]): KeptLogin | undefined {
  const folder = serverLoginFolder(repo, name);
  if (!auth.mcp || !existsSync(join(folder, ACCOUNT_FILE))) return undefined;
  return {
    folder,
    tokens: [auth.mcp.token],
    servers,
    inside: true,
    seed: name,
    refresh: [],
    held: [],
    claims: [],
  };
}

/** Every JSON Web Token begins much alike, and is worthless without its signature. */
const secretPartOf = (token: string) => token.replace(/^ey[\w-]+\.[\w-]+\.(?=.)/, "");

/** The tokens of a session's logins, which it may hold as files, under names for the secret scan. */
export function loginTokens(
  repo: Repo,
  harness: string,
  account: string | undefined,
): Record<string, string> {
  const folders = [...(account ? [accountFolder(harness, account)] : []), serverLoginFolder(repo, harness)];
  const tokens = folders
    .flatMap((folder) => Object.entries(accountIn(folder)?.files ?? {}))
    .flatMap(([path, content]) => tokensIn(treeOf(path, Buffer.from(content, "base64"))));
  return Object.fromEntries(
    tokens.map(([keys, token]) => [
      [harness, "login", ...keys].join("_").replace(/\W+/g, "_"),
      secretPartOf(token),
    ]),
  );
}

/** Those of `loginTokens` that a sandbox is given. A record of any other would be a copy that outlives its account. */
export function tokensInside(
  adapter: Adapter,
  repo: Repo,
  { account, login }: Credential,
): Record<string, string> {
  const servers = serverLogins(adapter, repo, []);
  const given = [login?.kept, servers].flatMap((kept) => {
    const stored = kept?.inside && accountIn(kept.folder);
    return stored ? Object.values(gatewayTokens(kept, stored)).map(({ key }) => secretPartOf(key)) : [];
  });
  const all = Object.entries(loginTokens(repo, adapter.name, account));
  return Object.fromEntries(all.filter(([, token]) => given.includes(token)));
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
