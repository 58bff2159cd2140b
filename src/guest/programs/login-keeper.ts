import { setTimeout as sleep } from "node:timers/promises";
import { Keeper } from "../../accounts/guest/keeper.ts";
import { messageOf } from "../../core/errors.ts";
import { writeAtomic } from "../../core/files.ts";

// login-keeper TASK REPORT: REPORT appears once the home has its login, and holds what went wrong, if anything.
const [task = "", report = ""] = process.argv.slice(2);
const POLL_MS = 200;

const keeper = new Keeper(JSON.parse(task));
const step = (options?: Parameters<Keeper["step"]>[0]) => keeper.step(options).then(() => "", messageOf);
// A step that is under way is finished, since it may hold the only copy of a new token.
const stop = new AbortController();
process.on("SIGTERM", () => stop.abort());

let reported = await step({ patient: false });
writeAtomic(report, reported);
while (await sleep(POLL_MS, true, { signal: stop.signal }).catch(() => false)) {
  const fault = await step();
  if (fault !== reported) writeAtomic(report, fault);
  reported = fault;
}
