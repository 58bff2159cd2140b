import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { context, userHome } from "../../core/context.ts";
import { ignored } from "../../core/debug.ts";
import { hostCertificates } from "../../host/certificates.ts";
import { readKeychain } from "../../host/keychain.ts";
import type { Engine } from "../engine.ts";

const LOOPBACK = /(?<=\/\/|@|^)(localhost|127\.0\.0\.1|\[::1\])(?=[:/]|$)/;

/** In both letter cases, since apt reads one and other tools the other. */
export function proxyVariables(): Record<string, string> {
  const pairs = ["http_proxy", "https_proxy", "no_proxy"].flatMap((lower) => {
    const upper = lower.toUpperCase();
    const value = context().env[lower] || context().env[upper];
    return value ? [lower, upper].map((name) => [name, value]) : [];
  });
  return Object.fromEntries(pairs);
}

/** The user's own registry, never a project's, and without a login, since an image keeps its arguments. */
async function npmRegistry(): Promise<Record<string, string>> {
  const asked = promisify(execFile)("npm", ["config", "get", "registry", "--global"], {
    cwd: userHome(),
    env: context().env,
  });
  const url = URL.parse((await asked.catch(ignored))?.stdout.trim() ?? "");
  return url ? { npm_config_registry: `${url.origin}${url.pathname}` } : {};
}

export interface BuildEnvironment {
  args: Record<string, string>;
  certificates: string;
  networkMode: "host" | undefined;
}

/** How a build reaches the network from this host. None of it is part of a recipe, so a change rebuilds nothing. */
export async function buildEnvironment(
  { facts }: Engine,
  caFile: string | undefined,
): Promise<BuildEnvironment> {
  await readKeychain("now").catch(ignored);
  const args = { ...proxyVariables(), ...(await npmRegistry()) };
  const onLoopback = Object.keys(args).filter(
    (name) => !/^no_/i.test(name) && LOOPBACK.test(args[name] ?? ""),
  );
  if (facts.inVirtualMachine) {
    for (const name of onLoopback) args[name] = args[name]?.replace(LOOPBACK, "host.docker.internal") ?? "";
  }
  const needsHost = !facts.inVirtualMachine && (!facts.bridgeReachesOut || onLoopback.length > 0);
  return {
    args,
    certificates: hostCertificates(caFile ? [caFile] : []),
    networkMode: needsHost ? "host" : undefined,
  };
}
