import { execFile } from "node:child_process";
import { isTree, merged, type Tree, treeWith, valueAt } from "../../core/tree.ts";
import { expiryAt, parseTokens } from "./tokens.ts";

/** How to trade a refresh token for new tokens. `token`, `expires` and the keys of `save` are dotted paths. */
export interface Refresh {
  url: string;
  /** The token file that it is for, if not all. */
  file?: string | undefined;
  /** The keys that lead to the login, in a file that holds several. The paths start there. */
  entry?: string[];
  /** How long before its end it is due, if not as usual. */
  aheadMs?: number;
  form: boolean;
  body: Record<string, string>;
  token: string;
  expires: string;
  /** The path of a token's whole life in seconds, for a harness that refreshes half way through it. */
  lifetime?: string | undefined;
  /** What goes where: a field of the reply, `expires_at` in milliseconds, `expires_at_seconds` or `now`. */
  save: Record<string, string>;
}

export interface TokenEndpoint {
  url: string;
  /** What the server calls itself, which a request for its tokens repeats. */
  resource: string | undefined;
}

/** Well before the five minutes at which the harnesses refresh by themselves. */
const AHEAD_MS = 20 * 60_000;
const SHARE_AHEAD = 0.6;

/** For a token that may live only minutes, and would otherwise always be due. */
export const aheadFor = (lifeMs: number): number => Math.min(AHEAD_MS, lifeMs * SHARE_AHEAD);

const loginIn = (file: Tree, { entry = [] }: Refresh): Tree =>
  entry.reduce((tree, key) => (isTree(tree[key]) ? tree[key] : {}), file);

export function isDue(refresh: Refresh, file: Tree): boolean {
  const { token, expires, lifetime, aheadMs = AHEAD_MS } = refresh;
  const login = loginIn(file, refresh);
  const left = (expiryAt(login, expires) ?? Number.POSITIVE_INFINITY) - Date.now();
  const ahead = (lifetime && Number(valueAt(login, lifetime)) * 1000 * SHARE_AHEAD) || aheadMs;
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

/** The file with new tokens, or undefined if the provider gave none. */
export async function refreshed(refresh: Refresh, file: Tree): Promise<Tree | undefined> {
  const token = String(valueAt(loginIn(file, refresh), refresh.token));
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
  const changes = Object.entries({ ...refresh.save, [refresh.token]: "refresh_token" })
    .filter(([, field]) => values[field])
    .reduce((tree, [path, field]) => merged(tree, treeWith(path, values[field])), {});
  return merged(
    file,
    (refresh.entry ?? []).reduceRight((inner, key) => ({ [key]: inner }), changes),
  );
}
