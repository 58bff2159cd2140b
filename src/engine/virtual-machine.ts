import { hostname, release, totalmem } from "node:os";
import { context } from "../core/context.ts";
import type { EngineAddress } from "./addresses.ts";

/** What an engine says of the machine that it runs on. */
interface EngineMachine {
  OperatingSystem?: string;
  KernelVersion?: string;
  Name?: string;
  MemTotal?: number;
}

export const thisMachine = (): EngineMachine => ({
  KernelVersion: release(),
  Name: hostname(),
  MemTotal: totalmem(),
});

/** Under WSL, Docker Desktop has this kernel and a network of its own. A container has another name, and this memory. */
export function isInVirtualMachine(engine: EngineMachine, host: EngineMachine): boolean {
  if (context().platform !== "linux" || engine.OperatingSystem === "Docker Desktop") return true;
  const differs = (fact: keyof EngineMachine) => Boolean(engine[fact]) && engine[fact] !== host[fact];
  return differs("KernelVersion") || (differs("Name") && differs("MemTotal"));
}

/** Docker Desktop stops its idle virtual machine, and takes up to ten seconds to start it for the next request. */
export function maySleep({ url }: EngineAddress): boolean {
  const { platform, env } = context();
  return platform !== "linux" || Boolean(env.WSL_DISTRO_NAME) || url.includes("/.docker/");
}
