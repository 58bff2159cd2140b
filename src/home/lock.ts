import { randomUUID } from "node:crypto";
import { mkdirSync, renameSync, rmdirSync, statSync, utimes } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { context } from "../core/context.ts";
import { debugTimer, ignored } from "../core/debug.ts";
import { codeOf, OmhError } from "../core/errors.ts";
import { listNames, removeAll } from "../core/files.ts";
import { identityOf, pidExists, pidOf, stateOf } from "../core/processes.ts";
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

/** Ends the name of a holder that starts each git in a process group of its own, where it cannot be found. */
const DETACHES = " detaches";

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
    removeAll(draft);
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

/** A holder that lives keeps its lock. Only for one that cannot be seen do ten seconds without a heartbeat decide. */
function standingOf(lock: string, holder: string): "working" | "suspended" | "gone" {
  const isSilent = Date.now() - (statSync(lock, { throwIfNoEntry: false })?.mtimeMs ?? 0) > SILENCE_MS;
  // Outside Linux a closer look starts a program, and a waiter looks often.
  if (!isSilent && pidExists(pidOf(holder))) return "working";
  const state = stateOf(holder);
  if (state === "running") return "working";
  if (state === "suspended") return "suspended";
  // A git that it started may still be writing.
  const hasEnded = state === "gone" && !holder.endsWith(DETACHES) && !pidExists(-pidOf(holder));
  return hasEnded || isSilent ? "gone" : "working";
}

/** Whether a process still holds the lock at this path. */
export function isHeld(lock: string): boolean {
  return listNames(lock).some((holder) => standingOf(lock, holder) !== "gone");
}

function busy(name: string, holder: string, isSuspended: boolean): OmhError {
  const who = `another omh (process ${pidOf(holder)})`;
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
  const [lock, deadline] = [join(directory, `${name}.lock`), performance.now() + waitMs];
  const own = `${identityOf(process.pid)} ${randomUUID()}${context().lacksTerminal ? DETACHES : ""}`;
  let { onWait } = options;
  const logTaken = debugTimer("lock", () => name);
  for (;;) {
    const [holder = ""] = listNames(lock);
    const standing = holder ? standingOf(lock, holder) : "gone";
    if (standing === "gone") {
      if (holder) removeAll(join(lock, holder));
      if (take(lock, own)) break;
      continue;
    }
    if (standing === "suspended" || performance.now() > deadline)
      throw busy(name, holder, standing === "suspended");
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
