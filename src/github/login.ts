import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { OmhError } from "../core/errors.ts";

export interface Login {
  /** With no slash at its end. */
  baseUrl: string;
  token: string;
  /** Where the token came from, for messages. */
  source: string;
}

export const LOG_IN = "Set GH_TOKEN, or run: gh auth login";

export function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}

function apiUrl(env = process.env): URL {
  const url = URL.parse(env.GITHUB_API_URL?.trim() || "https://api.github.com");
  const isPrivate = url?.protocol === "https:" || (url?.protocol === "http:" && isLoopback(url));
  if (url && isPrivate && !url.username && !url.password && !url.search && !url.hash) return url;
  throw new OmhError("GITHUB_API_URL must be an https address with no password or query", {
    remedy: "For GitHub Enterprise Server: export GITHUB_API_URL=https://HOST/api/v3",
  });
}

/** The host that people browse and git remotes name. */
function webHost(api: URL): string {
  return api.hostname.replace(/^api\./, "");
}

async function tokenOfGh(host: string, env: NodeJS.ProcessEnv): Promise<string> {
  try {
    const args = ["auth", "token", "--hostname", host];
    return (await promisify(execFile)("gh", args, { env, timeout: 10_000 })).stdout;
  } catch (cause) {
    throw new OmhError(`omh has no login for ${host}`, { remedy: LOG_IN, cause });
  }
}

export async function findLogin(env = process.env): Promise<Login> {
  const url = apiUrl(env);
  const variable = ["GH_TOKEN", "GITHUB_TOKEN"].find((name) => env[name]?.trim());
  const token = (variable ? (env[variable] ?? "") : await tokenOfGh(webHost(url), env)).trim();
  const source = variable ?? "gh auth token";
  // fetch would quote a malformed header in its error.
  if (!/^[!-~]+$/.test(token)) throw new OmhError(`${source} does not hold a token`, { remedy: LOG_IN });
  return { baseUrl: url.href.replace(/\/+$/, ""), token, source };
}
