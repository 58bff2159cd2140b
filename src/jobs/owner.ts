import { spawnSync } from "node:child_process";
import { context } from "../core/context.ts";
import { bootId, describeProcess, isAlive } from "../core/processes.ts";

/** The owner of a job whose sandbox still has to be stopped, by whoever next can. */
export const NOBODY = "nobody";

/** When a process began, which tells it from a later one with the same pid. */
function birthOf(pid: number): string | undefined {
  if (process.platform === "linux") return describeProcess(pid)?.birth;
  if (!isAlive(pid)) return undefined;
  const options = { encoding: "utf8", env: { ...context().env, LC_ALL: "C", TZ: "UTC" } } as const;
  return spawnSync("ps", ["-o", "lstart=", "-p", `${pid}`], options).stdout.replace(/\W/g, "");
}

let own: string | undefined;

/** Names this process and no other, ever. A lease that it holds lasts exactly as long as it lives. */
export function thisProcess(): string {
  own ??= [process.pid, birthOf(process.pid), bootId()].join(" ");
  return own;
}

const pidOf = (owner: string): number => Number.parseInt(owner, 10);

export function isFromEarlierBoot(owner: string): boolean {
  return owner !== NOBODY && owner.split(" ")[2] !== bootId();
}

export function isLive(owner: string): boolean {
  if (owner === thisProcess()) return true;
  return owner !== NOBODY && !isFromEarlierBoot(owner) && birthOf(pidOf(owner)) === owner.split(" ")[1];
}
