import { isatty } from "node:tty";
import { context } from "../core/context.ts";
import { ignored, maskDebugLinesWith } from "../core/debug.ts";
import { findRepo } from "../git/repo.ts";
import { mask } from "../secrets/masking/mask.ts";
import { isHarness } from "../session/harnesses.ts";
import { headStart } from "../session/launch/head-start.ts";
import { wantsNewSession } from "../session/launch/request.ts";
import { sessionCalled } from "../session/records.ts";
import { type Invocation, parseInvocation } from "./invocation.ts";

function isSessionName(word: string): boolean {
  if (isHarness(word)) return false;
  try {
    return sessionCalled(findRepo(context().cwd), word) !== undefined;
  } catch (error) {
    // Outside a repository it is a mistyped command, which is the more useful thing to be told.
    ignored(error);
    return false;
  }
}

async function launch(invocation: Invocation & { kind: "launch" }): Promise<void> {
  if (!isHarness(invocation.harness)) (await import("./program.ts")).refuseUnknown(invocation.harness);
  const joins = !wantsNewSession(invocation.flags);
  const forTerminal = isatty(0) && isatty(1) && !invocation.flags.detach;
  const head = joins ? await headStart(findRepo(context().cwd), invocation.session, forTerminal) : undefined;
  const { runLaunch } = await import("./launch.ts");
  process.exitCode = await runLaunch(invocation, head);
}

async function main(): Promise<void> {
  const invocation = parseInvocation(process.argv.slice(2), isSessionName);
  if (invocation.kind === "launch") return launch(invocation);
  const { runCommand } = await import("./program.ts");
  return runCommand(invocation);
}

async function fail(error: unknown): Promise<void> {
  (await import("./failure.ts")).exitWithFailure(error);
}

maskDebugLinesWith(mask);
// The daemon has a handler of its own, and carries on.
process.on("uncaughtException", (error) => process.listenerCount("uncaughtException") === 1 && fail(error));
main().catch(fail);
