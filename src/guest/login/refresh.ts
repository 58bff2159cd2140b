import { execFile } from "node:child_process";
import { merged, type Tree, treeWith, valueAt } from "../../core/tree.ts";
import { expiryAt, parseTokens } from "./tokens.ts";

/** How to trade a refresh token for new tokens. `token`, `expires` and the keys of `save` are dotted paths. */
export interface Refresh {
  url: string;
  /** The token file that it is for, if not all. */
  file?: string | undefined;
  form: boolean;
  body: Record<string, string>;
  token: string;
  expires: string;
  /** The path of a token's whole life in seconds, for a harness that refreshes half way through it. */
  lifetime?: string | undefined;
  /** What goes where: a field of the reply, `expires_at` in milliseconds, `expires_at_seconds` or `now`. */
  save: Record<string, string>;
}

/** Well before the five minutes at which the harnesses refresh by themselves. */
const AHEAD_MS = 20 * 60_000;
const SHARE_AHEAD = 0.6;

export function isDue({ token, expires, lifetime }: Refresh, login: Tree): boolean {
  const left = (expiryAt(login, expires) ?? Number.POSITIVE_INFINITY) - Date.now();
  const ahead = (lifetime && Number(valueAt(login, lifetime)) * 1000 * SHARE_AHEAD) || AHEAD_MS;
  return Boolean(valueAt(login, token)) && left < ahead;
}

/** With curl, which follows the sandbox's proxy settings. It is sent once: a second try could spend it twice. */
function post(url: string, type: string, body: string): Promise<Buffer | undefined> {
  const args = ["-q", "-sf", "--max-time", "20", "-H", `Content-Type: ${type}`, "--data-binary", "@-", url];
  return new Promise((resolve) => {
    execFile("curl", args, { encoding: "buffer" }, (error, reply) => resolve(error ? undefined : reply))
      .stdin?.on("error", () => {})
      .end(body);
  });
}

/** The login with new tokens, or undefined if the provider gave none. */
export async function refreshed(refresh: Refresh, login: Tree): Promise<Tree | undefined> {
  const token = String(valueAt(login, refresh.token));
  const fields = { grant_type: "refresh_token", refresh_token: token, ...refresh.body };
  const bytes = await (refresh.form
    ? post(refresh.url, "application/x-www-form-urlencoded", `${new URLSearchParams(fields)}`)
    : post(refresh.url, "application/json", JSON.stringify(fields)));
  const reply = bytes && parseTokens("reply.json", bytes);
  if (!reply?.access_token) return undefined;
  const ends = Date.now() + 1000 * (Number(reply.expires_in) || 3600);
  const values: Tree = {
    ...reply,
    expires_at: ends,
    expires_at_seconds: Math.floor(ends / 1000),
    now: new Date().toISOString(),
  };
  return Object.entries({ ...refresh.save, [refresh.token]: "refresh_token" })
    .filter(([, field]) => values[field])
    .reduce((tree, [path, field]) => merged(tree, treeWith(path, values[field])), login);
}
