import { readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { codeOf, unlessThrown } from "./errors.ts";

/** A negative `pid` asks after any process of that group. */
export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) !== "ESRCH";
  }
}

function fromProc(read: (path: string, encoding: "utf8") => string, path: string): string | undefined {
  return unlessThrown(() => read(`/proc/${path}`, "utf8").trim());
}

/** Empty outside Linux. */
export const bootId = (): string => fromProc(readFileSync, "sys/kernel/random/boot_id") ?? "";

let ownSpace: string | undefined;

/** The same for two processes only if a pid means the same to both: a container has pids of its own. */
export function pidSpace(): string {
  ownSpace ??=
    process.platform === "linux"
      ? `${bootId()} ${fromProc(readlinkSync, "self/ns/pid") ?? `unknown to ${Math.random()}`}`
      : hostname();
  return ownSpace;
}

/** What Linux says of a process that has not ended. `birth` tells it from a later one with the same pid. */
export function describeProcess(pid: number): { birth: string; isSuspended: boolean } | undefined {
  const stat = fromProc(readFileSync, `${pid}/stat`) ?? "";
  const [state, ...fields] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return fields[18] && state !== "Z" ? { birth: fields[18], isSuspended: state === "T" } : undefined;
}
