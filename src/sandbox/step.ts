import type { Found } from "./backend.ts";
import { compareStamps, type Stamp } from "./plan/stamp.ts";

/** What a launch does with a session's sandbox. `because` finishes a sentence about the sandbox. */
export type Step =
  | { action: "create" | "start" | "unpause" }
  /** `because` is set when the sandbox is out of date, and the launch would not have restarted it anyway. */
  | { action: "reuse"; because?: string }
  /** To rejoin is to use it as it is, though it is out of date, since a restart would end a program. */
  | { action: "replace" | "rejoin"; because: string };

export interface Circumstances {
  wanted: Stamp;
  /** Whether a harness or a shell is running there. */
  isInUse: boolean;
  /** Set for a launch that names no harness, which takes a running sandbox as it is. */
  keepsRunning: boolean;
  /** A read-only mount that the running sandbox says it no longer has. */
  lostMount?: string | undefined;
}

export function decideStep(
  found: Found,
  { wanted, isInUse, keepsRunning, lostMount }: Circumstances,
): Step | { action: "refuse"; because: string } {
  if (found.state === "absent") return { action: "create" };
  if (found.state === "on demand") return { action: "start" };
  if (!found.hasWorktree) return { action: "replace", because: "it can no longer reach its worktree" };
  if (found.state === "paused") return { action: "unpause" };
  if (lostMount)
    return {
      action: isInUse ? "refuse" : "replace",
      because: `it has lost its read-only mount at ${lostMount}`,
    };

  const isRunning = found.state === "running";
  const comparison = compareStamps(found.stamp, wanted, isInUse);
  if (comparison.action === "reuse") return { action: isRunning ? "reuse" : "start" };
  if (keepsRunning && isRunning) return { action: "reuse", because: comparison.because };
  return comparison;
}

export const usesAsItIs = ({ action }: Step): boolean => action === "reuse" || action === "rejoin";
