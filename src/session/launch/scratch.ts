import type { Reporter } from "../../core/reporter.ts";
import { abandon } from "./create.ts";
import { openSandbox } from "./launch.ts";
import type { Launch, LaunchRequest } from "./request.ts";

/** A new session that lasts as long as `work`, for doctor, logins and the demo. What is done in it is discarded. */
export async function withScratchSession<T>(
  request: Omit<LaunchRequest, "session" | "new" | "dryRun" | "scratch">,
  reporter: Reporter,
  work: (launch: Launch) => Promise<T>,
): Promise<T> {
  const launch = await openSandbox({ ...request, new: true, scratch: true }, reporter);
  try {
    await launch.settle();
    return await work(launch);
  } finally {
    await abandon(launch.sandbox);
  }
}
