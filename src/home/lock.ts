import { randomUUID } from "node:crypto";
import { mkdirSync, renameSync, rmdirSync, rmSync, statSync, utimes } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { debugTimer, ignored } from "../core/debug.ts";
import { digest } from "../core/digest.ts";
import { codeOf, OmhError } from "../core/errors.ts";
import { listNames } from "../core/files.ts";
import { describeProcess, isAlive, pidSpace } from "../core/processes.ts";
import { inHome } from "./layout.ts";

// A lock is a folder with one entry, named for its holder. A rename takes it only while it is absent or empty,
// and an abandoned entry is removed by its name, so of any number of waiters one wins.

export interface LockOptions {
  /** Called once, if another process holds the lock. */
  onWait?: () => void;
  waitMs?: number;
  /** For a lock that all of a machine's homes share. */
  directory?: string;
}

const RETRY_MS = 25;
const HEARTBEAT_MS = 3000;
const SILENCE_MS = 10_000;

function take(lock: string, holder: string): boolean {
  const draft = `${lock}.${holder}`;
  mkdirSync(join(draft, holder), { recursive: true, mode: 0o700 });
  try {
    renameSync(draft, lock);
    return true;
  } catch (error) {
    rmSync(draft, { recursive: true });
    if (codeOf(error) === "ENOTEMPTY" || codeOf(error) === "EEXIST") return false;
    throw error;
  }
}

function release(lock: string, holder: string): void {
  try {
    rmdirSync(join(lock, holder));
    rmdirSync(lock);
  } catch (error) {
    // Somebody else has it already.
    ignored(error);
  }
}

/** Where the kernel cannot say, as of a holder in a container, ten seconds without a heartbeat decide. */
function standingOf(lock: string, holder: string): "working" | "suspended" | "gone" {
  const [pid, birth, space] = holder.split("-");
  const isSilent = Date.now() - (statSync(lock, { throwIfNoEntry: false })?.mtimeMs ?? 0) > SILENCE_MS;
  if (space === digest(pidSpace())) {
    const found = describeProcess(Number(pid));
    if (found && found.birth === birth) return found.isSuspended && isSilent ? "suspended" : "working";
    // A git that it started may still be writing.
    if (!isAlive(Number(pid)) && !isAlive(-Number(pid))) return "gone";
  }
  return isSilent ? "gone" : "working";
}

function busy(name: string, holder: string, isSuspended: boolean): OmhError {
  const who = `another omh (process ${Number.parseInt(holder, 10)})`;
  return new OmhError(
    "busy",
    `${who} ${isSuspended ? "was suspended while" : "is still"} working on ${name}`,
    {
      remedy: `${isSuspended ? "Resume it with fg, or end it" : "Let it finish"}, then run the command again.`,
    },
  );
}

/** Runs `work` while no other omh holds the lock `name`. It is not re-entrant. */
export async function withLock<T>(
  name: string,
  work: () => Promise<T>,
  options: LockOptions = {},
): Promise<T> {
  const { waitMs = 600_000, directory = inHome.locks() } = options;
  const [lock, deadline] = [join(directory, `${name}.lock`), Date.now() + waitMs];
  const own = [process.pid, describeProcess(process.pid)?.birth, digest(pidSpace()), randomUUID()].join("-");
  let { onWait } = options;
  const logTaken = debugTimer("lock", () => name);
  for (;;) {
    const [holder = ""] = listNames(lock);
    const standing = holder ? standingOf(lock, holder) : "gone";
    if (standing === "gone") {
      if (holder) rmSync(join(lock, holder), { recursive: true, force: true });
      if (take(lock, own)) break;
      continue;
    }
    if (standing === "suspended" || Date.now() > deadline) throw busy(name, holder, standing === "suspended");
    onWait?.();
    onWait = undefined;
    await sleep(RETRY_MS);
  }
  logTaken("taken");
  const logReleased = debugTimer("lock", () => name);
  const heartbeat = setInterval(() => utimes(lock, new Date(), new Date(), () => {}), HEARTBEAT_MS).unref();
  try {
    return await work();
  } finally {
    clearInterval(heartbeat);
    release(lock, own);
    logReleased("released");
  }
}
