import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { isAlive } from "../core/processes.ts";

/** The owner of a job whose sandbox still has to be stopped, by whoever next can. */
export const NOBODY = "nobody";

function readProc(path: string): string | undefined {
  try {
    return readFileSync(`/proc/${path}`, "utf8").trim();
  } catch {
    return undefined;
  }
}

const bootId = () => readProc("sys/kernel/random/boot_id") ?? "";

/** When a process began, which tells it from a later one with the same pid. */
function birthOf(pid: number): string | undefined {
  if (!isAlive(pid)) return undefined;
  if (process.platform !== "linux") {
    const env = { ...process.env, LC_ALL: "C", TZ: "UTC" };
    return spawnSync("ps", ["-o", "lstart=", "-p", `${pid}`], { encoding: "utf8", env }).stdout.replace(
      /\W/g,
      "",
    );
  }
  const fields = readProc(`${pid}/stat`)
    ?.replace(/^.*\) /s, "")
    .split(" ");
  return fields?.[0] === "Z" ? undefined : fields?.[19];
}

let own: string | undefined;

/** Names this process and no other, ever. A lease that it holds lasts exactly as long as it lives. */
export function thisProcess(): string {
  own ??= [process.pid, birthOf(process.pid), bootId()].join(" ");
  return own;
}

export const pidOf = (owner: string): number => Number.parseInt(owner, 10);

export function isFromEarlierBoot(owner: string): boolean {
  return owner !== NOBODY && owner.split(" ")[2] !== bootId();
}

export function isLive(owner: string): boolean {
  if (owner === thisProcess()) return true;
  return owner !== NOBODY && !isFromEarlierBoot(owner) && birthOf(pidOf(owner)) === owner.split(" ")[1];
}
