import type { Agent } from "node:http";
import { release } from "node:os";
import Docker from "dockerode";
import { context } from "../core/context.ts";
import { debugTimer } from "../core/debug.ts";
import { OmhError } from "../core/errors.ts";
import { afterSilence } from "../core/patience.ts";
import { type EngineAddress, PRIVATE_ENGINE, socketPathOf } from "./addresses.ts";
import { newAgent } from "./agent.ts";
import { EngineRefusal, EngineUnreachable } from "./errors.ts";
import { isInVirtualMachine, maySleep, thisMachine } from "./virtual-machine.ts";

/** The newest API that omh's requests were written for. */
const NEWEST_API = "1.47";
const FIRST_PING_MS = 500;
/** An engine that has answered this process before is more likely busy than hung, and one that sleeps may be waking. */
const PING_PATIENCE_MS = { short: 3000, long: 15_000 };
const DEFAULT_PATIENCE_MS = 120_000;

export interface EngineFacts {
  apiVersion: string;
  /** Such as "Docker 28.2.2". */
  description: string;
  isPodman: boolean;
  /** The user's files belong to uid 0 in a container. */
  rootless: boolean;
  selinux: boolean;
  /** Containers run in a virtual machine, so the host's loopback is `host.docker.internal`. */
  inVirtualMachine: boolean;
  /** False where nothing forwards a bridge's packets, so that only host networking reaches outside. */
  bridgeReachesOut: boolean;
  limitsMemory: boolean;
  limitsPids: boolean;
  /** Missing from what an earlier release remembered. */
  limitsCpus?: boolean;
  memoryBytes: number;
  cpus: number;
}

const agentFor = (address: EngineAddress) => newAgent(socketPathOf(address) !== undefined);

function clientFor(address: EngineAddress, apiVersion?: string, agent = agentFor(address)): Docker {
  const socketPath = socketPathOf(address);
  const version = apiVersion && `v${apiVersion}`;
  if (socketPath) return new Docker({ socketPath, host: undefined, version, agent } as Docker.DockerOptions);
  const { hostname, port } = new URL(address.url);
  // The agent speaks plain HTTP, so an engine behind TLS keeps Node's own.
  return new Docker({ host: hostname, port, version, ...(context().env.DOCKER_CERT_PATH ? {} : { agent }) });
}

function statusOf(error: unknown): number | undefined {
  return error instanceof Error && "statusCode" in error ? Number(error.statusCode) : undefined;
}

const heard = new Set<string>();

async function ping(address: EngineAddress): Promise<void> {
  const silent = new AbortController();
  const abortSignal = silent.signal;
  const answered = afterSilence(
    PING_PATIENCE_MS[heard.has(address.url) || maySleep(address) ? "long" : "short"],
    () => silent.abort(),
  );
  const client = clientFor(address) as unknown as { ping(options: object): Promise<unknown> };
  await client
    .ping({ abortSignal })
    .finally(answered)
    .catch((error) => {
      const silence = new Error("it accepted the connection and then said nothing");
      throw new EngineUnreachable(address, abortSignal.aborted ? silence : error);
    });
  heard.add(address.url);
}

export class Engine {
  private readonly client: Docker;
  private readonly connections: Agent;

  constructor(
    readonly address: EngineAddress,
    readonly facts: EngineFacts,
  ) {
    this.connections = agentFor(address);
    this.client = clientFor(address, facts.apiVersion, this.connections);
  }

  /**
   * Makes one request. A busy engine may take long over it, a hung one for ever, so while the request
   * is open the engine must keep answering pings. `action` finishes "the engine would not ...".
   */
  async ask<T>(
    action: string,
    request: (client: Docker) => Promise<T>,
    patienceMs = DEFAULT_PATIENCE_MS,
  ): Promise<T> {
    const deadline = performance.now() + patienceMs;
    let timer: NodeJS.Timeout | undefined;
    let open = true;
    const logEnd = debugTimer("engine", () => action);
    const hung = new Promise<never>((_resolve, reject) => {
      const check = (): void => {
        if (performance.now() > deadline)
          reject(new EngineUnreachable(this.address, `it did not ${action} in time`));
        else if (open) timer = setTimeout(() => ping(this.address).then(check, reject), FIRST_PING_MS);
      };
      check();
    });
    try {
      const answer = await Promise.race([request(this.client), hung]);
      heard.add(this.address.url);
      logEnd("done");
      return answer;
    } catch (error) {
      const status = statusOf(error);
      logEnd(status ? `status ${status}` : "no answer");
      if (status) throw new EngineRefusal(action, status, error);
      // A request that will never be answered would keep omh from exiting.
      this.connections.destroy();
      throw error instanceof EngineUnreachable ? error : new EngineUnreachable(this.address, error);
    } finally {
      open = false;
      clearTimeout(timer);
    }
  }
}

export const minorOf = (version: string) => Number(version.split(".")[1]);

function negotiate({ ApiVersion, MinAPIVersion = "1.0" }: Docker.DockerVersion): string {
  if (minorOf(ApiVersion) < minorOf(NEWEST_API)) return ApiVersion;
  return minorOf(MinAPIVersion) > minorOf(NEWEST_API) ? MinAPIVersion : NEWEST_API;
}

/** Asks an engine what it is. That takes tens of milliseconds, so the answer is remembered. */
export async function probeEngine(address: EngineAddress): Promise<Engine> {
  await ping(address);
  const [version, info] = await new Engine(address, {} as EngineFacts).ask("say what it is", (client) =>
    Promise.all([client.version(), client.info()]),
  );
  const security: string = (info.SecurityOptions ?? []).join(" ");
  const isPodman = (version.Components ?? []).some(({ Name }) => Name.includes("Podman"));
  if (security.includes("name=userns")) {
    throw new OmhError(
      "unsupported",
      `the engine at ${address.url} has userns-remap on, so no agent could write its worktree`,
      {
        remedy: "Use rootless Docker or Podman, which map your own user, or an engine without that setting.",
      },
    );
  }
  // Outside WSL, Docker Desktop for Linux shares files through a user namespace in which their owner is root.
  const isLinuxDesktop =
    context().platform === "linux" &&
    info.OperatingSystem === "Docker Desktop" &&
    !/microsoft/i.test(release());
  const rootless = security.includes("name=rootless") || isLinuxDesktop;
  // Podman claims the limits even where it ignores them.
  const hasCgroups =
    !security.includes("name=rootless") || (info.CgroupDriver === "systemd" && info.CgroupVersion !== "1");
  return new Engine(address, {
    apiVersion: negotiate(version),
    description: `${isPodman ? "Podman" : "Docker"} ${version.Version}`,
    isPodman,
    rootless,
    selinux: security.includes("name=selinux"),
    inVirtualMachine: isInVirtualMachine(info, thisMachine()),
    bridgeReachesOut: address.url !== PRIVATE_ENGINE.url && (rootless || info.IPv4Forwarding !== false),
    limitsMemory: hasCgroups && info.MemoryLimit !== false,
    limitsPids: hasCgroups && info.PidsLimit !== false,
    limitsCpus: hasCgroups && (isPodman || info.CpuCfsQuota !== false),
    memoryBytes: info.MemTotal,
    cpus: info.NCPU,
  });
}

/** For a request that dockerode has no method for, or whose options it drops. */
export function dial<T>({ modem }: Docker, request: Parameters<Docker["modem"]["dial"]>[0]): Promise<T> {
  return new Promise((resolve, reject) =>
    modem.dial(request, (error, reply) => (error ? reject(error) : resolve(reply as T))),
  );
}
