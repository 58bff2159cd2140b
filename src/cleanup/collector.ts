import { allDone } from "../core/all-done.ts";
import { removeTree } from "../core/remove.ts";
import { routineLeftovers } from "./leftovers.ts";
import { reapIdle } from "./reaper.ts";

/** The collector's runs that nobody asked for. `omh prune` removes all that these do, and more. */

/** The daemon's, every hour. It needs no engine, and one failure does not stop the rest. */
export async function collectLeftovers(): Promise<void> {
  const failures: unknown[] = [];
  for (const path of routineLeftovers()) await removeTree(path).catch((error) => failures.push(error));
  if (failures.length > 0) throw failures[0];
}

/** What a launch starts in the background, now and then. */
export async function collectAfterLaunch(): Promise<void> {
  await allDone([reapIdle(false), collectLeftovers()]);
}
