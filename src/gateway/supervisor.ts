import { spawn } from "node:child_process";
import { context } from "../core/context.ts";
import { ignored } from "../core/debug.ts";
import { readText, writeAtomic } from "../core/files.ts";
import { shipped } from "../core/paths.ts";
import { identityOf, isAlive } from "../core/processes.ts";
import type { Repo } from "../core/session.ts";
import { socketPathOf } from "../engine/addresses.ts";
import type { Engine } from "../engine/engine.ts";
import { inGatewayHome } from "../sandbox/plan/network.ts";

/**
 * Leaves a shell waiting on the gateway's container, to start it again if it is killed. Nothing inside a
 * container could do that without being given the engine's socket.
 */
export function ensureKeeper({ address }: Engine, repo: Repo, containerId: string): void {
  const file = inGatewayHome(repo, "keeper");
  const [watched, ...identity] = (readText(file) ?? "").split(" ");
  if (watched === containerId && isAlive(identity.join(" "))) return;
  const socket = socketPathOf(address);
  const engine = `http://${socket ? "engine" : new URL(address.url).host}`;
  const args = [`${engine}/containers/${containerId}`, ...(socket ? ["--unix-socket", socket] : [])];
  const options = { cwd: "/", env: { PATH: context().env.PATH }, detached: true, stdio: "ignore" } as const;
  const keeper = spawn("/bin/sh", [shipped("images", "host", "gateway-keeper.sh"), ...args], options);
  keeper.on("error", ignored).unref();
  if (keeper.pid) writeAtomic(file, `${containerId} ${identityOf(keeper.pid)}`);
}
