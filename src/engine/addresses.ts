import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Environment } from "../core/context.ts";
import { context, userHome } from "../core/context.ts";
import { digest } from "../core/digest.ts";
import { messageOf, OmhError } from "../core/errors.ts";
import { readText } from "../core/files.ts";

export type Runtime = "auto" | "docker" | "podman";

export interface EngineAddress {
  url: string;
  /** Where the address came from, in words for the user. */
  source: string;
}

export const PRIVATE_ENGINE: EngineAddress = {
  url: "unix:///run/omh-engine/docker.sock",
  source: "omh's own engine",
};

export function socketPathOf({ url }: EngineAddress): string | undefined {
  return url.startsWith("unix://") ? url.slice("unix://".length) : undefined;
}

export const dockerFolder = (env: Environment = context().env): string =>
  env.DOCKER_CONFIG || join(userHome(), ".docker");

export function readDockerFile<T>(path: string): T | undefined {
  const text = readText(path);
  try {
    return text?.trim() ? JSON.parse(text) : undefined;
  } catch (error) {
    throw new OmhError(
      "invalid_settings",
      `cannot tell which engine or logins you chose, because ${path} is not JSON`,
      {
        evidence: messageOf(error),
        remedy: "Repair that file, or name another folder in DOCKER_CONFIG.",
      },
    );
  }
}

function contextAddress(env: Environment): EngineAddress | undefined {
  const config = dockerFolder(env);
  const name =
    env.DOCKER_CONTEXT ||
    readDockerFile<{ currentContext?: string }>(join(config, "config.json"))?.currentContext;
  if (!name || name === "default") return undefined;
  const meta = join(config, "contexts", "meta", digest(name, 64), "meta.json");
  const url = readDockerFile<{ Endpoints?: { docker?: { Host?: string } } }>(meta)?.Endpoints?.docker?.Host;
  if (url) return { url, source: `the Docker context ${name}` };
  throw new OmhError("invalid_settings", `the Docker context ${name} does not exist`, {
    remedy: "Choose one: docker context ls",
  });
}

export function requireLocal(address: EngineAddress): EngineAddress {
  if (/^(unix:\/\/.|tcp:\/\/(localhost|127\.[\d.]+|\[::1\]):\d+\/?$)/.test(address.url)) return address;
  throw new OmhError(
    "invalid_settings",
    `${address.source} names ${address.url}, which is not an engine on this machine`,
    {
      remedy:
        "A remote engine cannot mount your worktrees. Choose a local one: unset DOCKER_HOST, or docker context use default",
    },
  );
}

/** The engine that the user picked, in the order that the docker command uses. */
export function chosenAddress(env: Environment = context().env): EngineAddress | undefined {
  const address = env.DOCKER_HOST ? { url: env.DOCKER_HOST, source: "DOCKER_HOST" } : contextAddress(env);
  // A daemon in a pod can have no engine beside it, and needs one only to build images.
  if (env.KUBERNETES_SERVICE_HOST && address?.url.startsWith("tcp://")) return address;
  return address && requireLocal(address);
}

export function usualAddresses(runtime: Runtime, env: Environment = context().env): EngineAddress[] {
  const at = (source: string, ...path: string[]) => ({ url: `unix://${join(...path)}`, source });
  const home = userHome();
  const userRun = env.XDG_RUNTIME_DIR || `/run/user/${process.getuid?.()}`;
  const docker = [
    at("the system's Docker", "/var/run/docker.sock"),
    at("rootless Docker", userRun, "docker.sock"),
    at("Docker Desktop", home, ".docker/run/docker.sock"),
    at("Docker Desktop", home, ".docker/desktop/docker.sock"),
    at("Colima", home, ".colima/default/docker.sock"),
    at("Colima", home, ".config/colima/default/docker.sock"),
    at("OrbStack", home, ".orbstack/run/docker.sock"),
  ];
  const podman = [
    at("rootless Podman", userRun, "podman/podman.sock"),
    at("Podman", "/run/podman/podman.sock"),
    at("Podman's machine", tmpdir(), "podman/podman-machine-default-api.sock"),
  ];
  return { auto: [...docker, ...podman, PRIVATE_ENGINE], docker: [...docker, PRIVATE_ENGINE], podman }[
    runtime
  ];
}
