import { statSync } from "node:fs";
import { writeAtomic } from "../core/files.ts";
import { startInBackground } from "../home/background.ts";
import { inHome } from "../home/layout.ts";
import { durationMs } from "../profile/quantities.ts";

const LONGEST_PAUSE_MS = 10 * 60_000;

/** Most launches learn from one stat that the reaper has run lately. A new home has nothing to reap. */
export async function reapWhenDue(settings: { idle_timeout: string }): Promise<void> {
  const clock = inHome.reapedAt();
  const pause = Math.min(
    LONGEST_PAUSE_MS,
    (durationMs(settings.idle_timeout) ?? Number.POSITIVE_INFINITY) / 4,
  );
  const last = statSync(clock, { throwIfNoEntry: false })?.mtimeMs;
  if (last !== undefined && Math.abs(Date.now() - last) < pause) return;
  writeAtomic(clock, "");
  if (last !== undefined) await startInBackground(["prune", "--routine"], "/");
}
