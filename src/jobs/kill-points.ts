import { writeSync } from "node:fs";

/** The places in an attempt, in order, at which a test can have its process die. */
export const KILL_POINTS = [
  "claimed",
  "sandbox-started",
  "session-recorded",
  "turn-planned",
  "turn-under-way",
  "turn-ended",
  "result-recorded",
  "work-landed",
  "ending-recorded",
  "sandbox-stopped",
] as const;

/** Dies as in a crash if `OMH_TEST_KILL_AT` names this point, and says so first. */
export function killPoint(point: (typeof KILL_POINTS)[number]): void {
  if (process.env.OMH_TEST_KILL_AT !== point) return;
  writeSync(2, `killed at ${point}\n`);
  process.kill(process.pid, "SIGKILL");
}
