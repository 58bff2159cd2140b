import { writeSync } from "node:fs";
import { context } from "./context.ts";

/** The steps of each command and of a job's attempt, in order, after which a test can have omh die. */
export const KILL_POINTS = {
  launch: ["session-claimed", "files-placed", "workspace-filled"],
  commit: ["sandbox-moved", "objects-released", "branch-moved"],
  sync: ["update-recorded", "files-written", "index-installed", "refs-written"],
  rm: ["container-removed", "worktree-removed", "branch-deleted"],
  job: [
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
  ],
} as const;

/** Dies as in a crash if `OMH_TEST_KILL_AT` names this point, and says so first. */
export function killPoint(point: (typeof KILL_POINTS)[keyof typeof KILL_POINTS][number]): void {
  if (context().env.OMH_TEST_KILL_AT !== point) return;
  writeSync(2, `killed at ${point}\n`);
  process.kill(process.pid, "SIGKILL");
}
