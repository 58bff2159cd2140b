import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { context } from "../../core/context.ts";
import { ignored, ignoredAs } from "../../core/debug.ts";
import { dockerFolder, readDockerFile } from "../addresses.ts";

/** Docker Hub has several hosts, and `docker login` keeps them all under this name. */
const HUB = "https://index.docker.io/v1/";
const HUB_HOST = /^(index\.|registry-1\.)?docker\.io$/;

/** Long enough to unlock a keyring, for which a helper would otherwise wait for ever. */
const HELPER_PATIENCE_MS = 60_000;

interface DockerConfig {
  auths?: Record<string, { auth?: string; identitytoken?: string }>;
  credHelpers?: Record<string, string>;
  credsStore?: string;
}

export interface RegistryLogin {
  serveraddress: string;
  username?: string | undefined;
  password?: string | undefined;
  identitytoken?: string | undefined;
}

const readConfig = () => readDockerFile<DockerConfig>(join(dockerFolder(), "config.json")) ?? {};

/** The name that `docker login` takes for a host, or for the URL that an older release stored. */
function serverAt(address: string): string {
  const host = address.replace(/^https?:\/\/|\/.*/g, "");
  return HUB_HOST.test(host) ? HUB : host;
}

export function serverOf(reference: string): string {
  const [first = "", ...rest] = reference.split("/");
  return rest.length > 0 && /[.:]|^localhost$/.test(first) ? serverAt(first) : HUB;
}

async function askHelper(helper: string, serveraddress: string): Promise<RegistryLogin> {
  const asking = promisify(execFile)(`docker-credential-${helper}`, ["get"], {
    env: context().env,
    timeout: HELPER_PATIENCE_MS,
  });
  asking.child.stdin?.on("error", ignored).end(serveraddress);
  // A helper fails when it has no login, and the registry may need none.
  const { Username, Secret } = await asking.then(({ stdout }) => JSON.parse(stdout)).catch(ignoredAs({}));
  return Username === "<token>"
    ? { serveraddress, identitytoken: Secret }
    : { serveraddress, username: Username, password: Secret };
}

/** What `docker login` stored for a registry's host. The engine itself keeps no logins. */
export async function loginAt(host: string): Promise<RegistryLogin> {
  const { auths = {}, credHelpers = {}, credsStore } = readConfig();
  const serveraddress = serverAt(host);
  const among = <T>(entries: Record<string, T>) =>
    Object.entries(entries).find(([address]) => serverAt(address) === serveraddress)?.[1];
  const helper = among(credHelpers) ?? credsStore;
  if (helper) return askHelper(helper, serveraddress);
  const { auth, identitytoken } = among(auths) ?? {};
  const [username, password] = auth ? Buffer.from(auth, "base64").toString().split(/:(.*)/s) : [];
  return { serveraddress, username, password, identitytoken };
}

export const loginFor = (reference: string): Promise<RegistryLogin> => loginAt(serverOf(reference));

/** By server. A builder that cannot ask for one login is given them all, as the docker command does. */
export async function allLogins(): Promise<Record<string, RegistryLogin>> {
  const { auths, credHelpers } = readConfig();
  const logins = await Promise.all(Object.keys({ ...auths, ...credHelpers }).map(loginAt));
  return Object.fromEntries(logins.map((login) => [login.serveraddress, login]));
}
