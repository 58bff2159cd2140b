import { statSync } from "node:fs";
import { startInBackground } from "../core/background.ts";
import { writeAtomic } from "../core/files.ts";
import { inHome } from "../core/paths.ts";
import { durationMs } from "../profile/quantities.ts";

const LONGEST_PAUSE_MS = 10 * 60_000;

/** Most launches learn from one stat that the reaper has run lately. A new home has nothing to reap. */
export async function reapWhenDue(settings: { idle_timeout: string }): Promise<void> {
  const clock = inHome("reaped-at");
  const pause = Math.min(
    LONGEST_PAUSE_MS,
    (durationMs(settings.idle_timeout) ?? Number.POSITIVE_INFINITY) / 4,
  );
  const last = statSync(clock, { throwIfNoEntry: false })?.mtimeMs;
  if (last !== undefined && Math.abs(Date.now() - last) < pause) return;
  writeAtomic(clock, "");
  if (last !== undefined) await startInBackground(["prune", "--idle"], "/");
}
