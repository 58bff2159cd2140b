import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { Environment } from "../core/context.ts";
import { ignoredAs } from "../core/debug.ts";
import { OmhError } from "../core/errors.ts";

export function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}

/** The host that people browse and git remotes name. */
export function webHost({ hostname }: URL): string {
  return hostname.replace(/^.+\.(?=github\.com$)|^(api|ssh)\.(?=.+\.ghe\.com$)/, "");
}

/** Whether GitHub itself runs it. Any other host is an Enterprise Server. */
export const isGitHubCloud = (url: URL): boolean => /^github\.com$|\.ghe\.com$/.test(webHost(url));

function apiAt(site: URL): URL {
  if (isGitHubCloud(site)) return new URL(`https://api.${webHost(site)}`);
  const isPrivate = site.protocol === "https:" || isLoopback(site);
  return new URL("/api/v3", isPrivate ? site.origin : `https://${site.hostname}`);
}

function givenApi(env: Environment): URL | undefined {
  const text = env.GITHUB_API_URL?.trim();
  if (!text) return undefined;
  const url = URL.parse(text);
  const isPrivate = url?.protocol === "https:" || (url?.protocol === "http:" && isLoopback(url));
  if (url && isPrivate && !url.username && !url.password && !url.search && !url.hash) return url;
  throw new OmhError(
    "invalid_settings",
    "GITHUB_API_URL must be an https address with no password or query",
    {
      remedy: "For GitHub Enterprise Server: export GITHUB_API_URL=https://HOST/api/v3",
    },
  );
}

function apiOfGhHost(env: Environment): URL | undefined {
  const host = env.GH_HOST?.trim();
  if (!host) return undefined;
  const site = /^[^/@?#]+$/.test(host) && URL.parse(`https://${host}`);
  if (site) return apiAt(site);
  throw new OmhError("invalid_settings", "GH_HOST must be the name of a host", {
    remedy: "For example: export GH_HOST=github.example.com",
  });
}

/** The APIs that the user's variables name, the stronger first. */
export function namedApis(env: Environment): URL[] {
  return [givenApi(env), apiOfGhHost(env)].filter((api) => api !== undefined);
}

const GITHUB_COM = new URL("https://api.github.com");

/** For where no remote says which host is meant. */
export const defaultApi = (env: Environment): URL => namedApis(env)[0] ?? GITHUB_COM;

/** The host of a remote's address, and what ssh takes that name for. A folder has none. */
async function sitesOf(address: string, env: Environment): Promise<URL[]> {
  const url = URL.parse(address.includes("://") ? address : address.replace(/^([^/:]+):.*/s, "ssh://$1"));
  if (!url?.hostname || url.protocol === "file:") return [];
  if (/^https?:$/.test(url.protocol)) return [url];
  const names = [url.hostname];
  if (url.protocol.includes("ssh")) {
    const asked = promisify(execFile)("ssh", ["-G", "--", url.hostname], { env, timeout: 10_000 });
    const { stdout } = await asked.catch(ignoredAs({ stdout: "" }));
    names.push(/^hostname (\S+)/m.exec(stdout)?.[1] ?? url.hostname);
  }
  return names.flatMap((name) => URL.parse(`https://${name}`) ?? []);
}

/** The API of the host that a remote is on. `addresses` are as the remote is written, then as git rewrites it. */
export async function apiOfAddresses(addresses: string[], env: Environment): Promise<URL> {
  const sites = (await Promise.all([...new Set(addresses)].map((one) => sitesOf(one, env)))).flat();
  const isOn = (api: URL) => sites.some((site) => webHost(site) === webHost(api));
  const last = sites.at(-1);
  if (!last) return defaultApi(env);
  const given = givenApi(env);
  if (!given) return namedApis(env).find(isOn) ?? apiAt(sites.find(isGitHubCloud) ?? last);
  // The address of a tunnel does not say where it leads, so it is taken to lead to the usual host.
  if (isOn(given) || (isLoopback(given) && isOn(apiOfGhHost(env) ?? GITHUB_COM))) return given;
  throw new OmhError(
    "no_remote",
    `the remote is on ${webHost(last)}, and GITHUB_API_URL is on ${given.host}`,
    {
      remedy: "To use the remote's own host: unset GITHUB_API_URL",
    },
  );
}
