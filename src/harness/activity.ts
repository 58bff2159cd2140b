import { closeSync, constants, lstatSync, opendirSync, openSync, readSync } from "node:fs";
import { join } from "node:path";
import { ignored } from "../core/debug.ts";
import type { Session } from "../core/session.ts";
import { activityOf } from "./places.ts";

/** `asking` is a turn in progress that has stopped for the user's approval or answer. */
const STATES = ["working", "waiting", "asking"] as const;
const MOST_ENTRIES = 2000;

export interface Activity {
  /** What the harness last reported. It says nothing of whether the harness still runs. */
  state: (typeof STATES)[number] | "unknown";
  /** When it last reported anything, in milliseconds since the epoch. */
  at: number | undefined;
  turns: number;
  /** How often each hook acted, and how often its command failed. */
  hooks: Record<string, { fired: number; failed: number }>;
}

function plainFile(path: string) {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return stats?.isFile() ? stats : undefined;
}

function readState(path: string): Activity["state"] {
  const file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const buffer = Buffer.alloc(16);
    const word = buffer.toString("utf8", 0, readSync(file, buffer)).trim();
    return STATES.find((state) => state === word) ?? "unknown";
  } finally {
    closeSync(file);
  }
}

/** A count is the size of a file that gains a byte each time, so parallel hooks need no lock. */
function countHooks(folder: string): Activity["hooks"] {
  const hooks = new Map<string, Activity["hooks"][string]>();
  const entries = opendirSync(folder);
  try {
    for (let seen = 0, entry = entries.readSync(); entry && seen < MOST_ENTRIES; entry = entries.readSync()) {
      seen += 1;
      const [, outcome, name] = /^(fired|failed)\.(\P{C}+)$/u.exec(entry.name) ?? [];
      if (!outcome || !name) continue;
      const count = plainFile(join(folder, entry.name))?.size ?? 0;
      hooks.set(name, { fired: 0, failed: 0, ...hooks.get(name), [outcome]: count });
    }
  } finally {
    entries.closeSync();
  }
  return Object.fromEntries(hooks);
}

/** What the hook runtime recorded. The agent can write all of it, so it is a hint and never a proof. */
export function readActivity(session: Session): Activity {
  const folder = activityOf(session);
  try {
    const state = plainFile(join(folder, "state"));
    return {
      state: state ? readState(join(folder, "state")) : "unknown",
      at: state && Math.min(state.mtimeMs, Date.now()),
      turns: plainFile(join(folder, "turns"))?.size ?? 0,
      hooks: countHooks(folder),
    };
  } catch (error) {
    ignored(error);
    return { state: "unknown", at: undefined, turns: 0, hooks: {} };
  }
}
