import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { OmhError } from "../core/errors.ts";
import { isGitHubCloud, namedApis, webHost } from "./hosts.ts";

export interface Login {
  /** With no slash at its end. */
  baseUrl: string;
  token: string;
  /** Where the token came from, for messages. */
  source: string;
}

const CLOUD_VARIABLES = ["GH_TOKEN", "GITHUB_TOKEN"];
const SERVER_VARIABLES = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];

/** A remote can name any host, so an Enterprise Server's token goes only to one that a variable names. */
function variablesFor(api: URL, env: NodeJS.ProcessEnv): string[] {
  if (isGitHubCloud(api)) return CLOUD_VARIABLES;
  return namedApis(env).some(({ origin }) => origin === api.origin) ? SERVER_VARIABLES : [];
}

export function howToLogIn(api: URL): string {
  const host = webHost(api);
  const variables = isGitHubCloud(api) ? "GH_TOKEN" : `GH_HOST=${api.host} and GH_ENTERPRISE_TOKEN`;
  return `Set ${variables}, or run: gh auth login${host === "github.com" ? "" : ` --hostname ${host}`}`;
}

/** gh would answer for any host with one of the variables, so it is not shown them. */
async function tokenOfGh(api: URL, env: NodeJS.ProcessEnv): Promise<string> {
  const variables = [...CLOUD_VARIABLES, ...SERVER_VARIABLES];
  const others = Object.fromEntries(Object.entries(env).filter(([name]) => !variables.includes(name)));
  try {
    const args = ["auth", "token", `--hostname=${webHost(api)}`];
    return (await promisify(execFile)("gh", args, { env: others, timeout: 10_000 })).stdout;
  } catch (cause) {
    const unused = variables.find((name) => env[name]?.trim());
    throw new OmhError("no_credential", `omh has no login for ${webHost(api)}`, {
      evidence: unused && `${unused} is for another host, so it was not sent.`,
      remedy: howToLogIn(api),
      cause,
    });
  }
}

export async function findLogin(api: URL, env: NodeJS.ProcessEnv): Promise<Login> {
  const variable = variablesFor(api, env).find((name) => env[name]?.trim());
  const token = (variable ? (env[variable] ?? "") : await tokenOfGh(api, env)).trim();
  const source = variable ?? "gh auth token";
  // fetch would quote a malformed header in its error.
  if (!/^[!-~]+$/.test(token))
    throw new OmhError("invalid_settings", `${source} does not hold a token`, { remedy: howToLogIn(api) });
  return { baseUrl: api.href.replace(/\/+$/, ""), token, source };
}
