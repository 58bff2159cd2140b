import { spawnSync } from "node:child_process";
import { readFileSync, readlinkSync } from "node:fs";
import { delimiter, isAbsolute } from "node:path";
import { context } from "./context.ts";
import { codeOf, unlessThrown } from "./errors.ts";

/**
 * Whether a process that was written down still lives. A pid passes to a later process, so what is stored is an
 * identity: `pid birth boot space`. Format 1 stored only the first of those words, or the first three.
 */

/** `elsewhere` is a process that this one cannot see, as one in a container or from before a restart. */
export type ProcessState = "running" | "suspended" | "gone" | "elsewhere";

/** `ps` gives the start in whole seconds. */
const START_SLACK_MS = 2000;

const isLinux = () => context().platform === "linux";

function fromProc(read: (path: string, encoding: "utf8") => string, path: string): string | undefined {
  return unlessThrown(() => read(`/proc/${path}`, "utf8").trim());
}

/** Empty if the program fails. */
function outputOf(program: string, ...args: string[]): string {
  const folders = [...(context().env.PATH ?? "").split(delimiter).filter(isAbsolute), "/bin", "/usr/sbin"];
  const env = { PATH: folders.join(delimiter), LC_ALL: "C", TZ: "UTC" };
  const { status, stdout } = spawnSync(program, args, { encoding: "utf8", env });
  return status === 0 ? stdout.trim() : "";
}

/** For what cannot change while this process lives. */
function oncePerPlatform(find: () => string): () => string {
  const found = new Map<string, string>();
  return () => {
    const { platform } = context();
    const value = found.get(platform) ?? find();
    found.set(platform, value);
    return value;
  };
}

/** Empty where the system does not say. Outside Linux, the first call starts a program. */
export const bootId = oncePerPlatform(() =>
  isLinux()
    ? (fromProc(readFileSync, "sys/kernel/random/boot_id") ?? "")
    : outputOf("sysctl", "-n", "kern.bootsessionuuid"),
);

/** A container has pids of its own. A Mac's host name will not do here, since it changes with the network. */
const pidSpace = oncePerPlatform(() =>
  isLinux() ? (fromProc(readlinkSync, "self/ns/pid")?.replace(/\D/g, "") ?? "unknown") : context().platform,
);

function signalTest(pid: number): "ours" | "another user's" | "none" {
  try {
    process.kill(pid, 0);
    return "ours";
  } catch (error) {
    return codeOf(error) === "ESRCH" ? "none" : "another user's";
  }
}

/** Whether any process has this pid, or if it is negative, is in that group. It starts no program. */
export const pidExists = (pid: number): boolean => signalTest(pid) !== "none";

interface Found {
  /** The kernel's letter for its state. */
  letter: string;
  hasBirth(birth: string): boolean;
}

function statOf(pid: number): { letter: string; birth: string } | undefined {
  const stat = fromProc(readFileSync, `${pid}/stat`) ?? "";
  const [letter = "", ...fields] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return fields[18] ? { letter, birth: fields[18] } : undefined;
}

function findInProc(pid: number): Found | undefined {
  const stat = statOf(pid);
  return stat && { letter: stat.letter, hasBirth: (birth) => birth === stat.birth };
}

/** Here a birth is a date at which the process lived, so one that started after it is another. Format 1 has ps's text. */
function findWithPs(pid: number): Found | undefined {
  const answer = outputOf("ps", "-o", "state=", "-o", "lstart=", "-p", `${pid}`);
  const [, letter, start = ""] = /^(\S)\S*\s+(.+)$/.exec(answer) ?? [];
  const startedAt = Date.parse(`${start} UTC`);
  if (!letter || Number.isNaN(startedAt)) return undefined;
  const hasBirth = (birth: string) =>
    /^\d+$/.test(birth) ? startedAt <= Number(birth) + START_SLACK_MS : birth === start.replace(/\W/g, "");
  return { letter, hasBirth };
}

/** Names a process that lives now. It starts no program, so outside Linux the boot is left out unless it is given. */
export function identityOf(pid: number, boot = isLinux() ? bootId() : ""): string {
  // The date may have been set back since this process started.
  const birth = isLinux() ? statOf(pid)?.birth : Math.ceil(Math.max(Date.now(), performance.timeOrigin));
  return [pid, birth, boot, pidSpace()].join(" ");
}

export const pidOf = (identity: string): number => Number.parseInt(identity, 10);

export function isFromEarlierBoot(identity: string): boolean {
  const boot = identity.split(" ")[2];
  return Boolean(boot && bootId()) && boot !== bootId();
}

export function stateOf(identity: string): ProcessState {
  const [pid = "", birth, , space = pidSpace()] = identity.split(" ");
  if (!/^[1-9]\d*$/.test(pid) || space !== pidSpace() || isFromEarlierBoot(identity)) return "elsewhere";
  if (!pidExists(Number(pid))) return "gone";
  if (!birth) return "running";
  const found = (isLinux() ? findInProc : findWithPs)(Number(pid));
  // A process that cannot be described is not taken for dead.
  if (!found)
    return ({ ours: "running", "another user's": "elsewhere", none: "gone" } as const)[
      signalTest(Number(pid))
    ];
  if (found.letter === "Z" || !found.hasBirth(birth)) return "gone";
  return found.letter.toUpperCase() === "T" ? "suspended" : "running";
}

/** A suspended process is alive. */
export const isAlive = (identity: string): boolean => ["running", "suspended"].includes(stateOf(identity));
