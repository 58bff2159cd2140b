import { setTimeout as sleep } from "node:timers/promises";
import { ignored } from "../../core/debug.ts";
import type { Reporter } from "../../core/reporter.ts";
import { abandon } from "./create.ts";
import { openSandbox } from "./launch.ts";
import type { Launch, LaunchRequest } from "./request.ts";

/** How long an interruption waits for a session that is being made. Most that take longer are still building an image. */
const OPENING_MS = 3000;

/** A new session that lasts as long as `work`, for doctor, logins and the demo. What is done in it is discarded. */
export function withScratchSession<T>(
  request: Omit<LaunchRequest, "session" | "new" | "dryRun" | "scratch">,
  reporter: Reporter,
  work: (launch: Launch) => Promise<T>,
): Promise<T> {
  let opening: Promise<Launch> | undefined;
  const run = async () => {
    opening = openSandbox({ ...request, new: true, scratch: true }, reporter);
    const launch = await opening;
    await launch.settle();
    return work(launch);
  };
  return reporter.tidying(run, async () => {
    const opened = opening?.catch(ignored);
    const launch = await Promise.race([opened, sleep(OPENING_MS, undefined, { ref: false })]);
    if (launch) await abandon(launch.sandbox);
  });
}
