import { setTimeout as sleep } from "node:timers/promises";
import { short } from "../git/refs.ts";
import { isGitHubError, isPassing } from "../github/errors.ts";
import { inertLine } from "../github/inert.ts";
import { type Pull, readPull, squashMerge } from "../github/pulls.ts";
import type { Permission } from "../github/repositories.ts";
import { closeTask } from "./close.ts";
import { gatherFacts } from "./facts.ts";
import { type Hold, judge } from "./gate.ts";
import { CLEARED, gateStatusOf, showStatus, statusFor } from "./gate-status.ts";
import { owe } from "./outbox.ts";
import type { Watch } from "./watch.ts";

export const isGateDisabled = (): boolean => process.env.OMH_DISABLE_NATIVE_MERGE_GATE === "1";

async function afterMerge(watch: Watch, pull: Pull): Promise<void> {
  await closeTask(watch, pull.number, { ...pull, state: "merged" });
  owe(watch, pull.number, { kind: "tidy" });
}

/** GitHub starts to work out whether a pull request merges only when it is asked. */
export async function readForGate({ github, slug }: Watch, number: number): Promise<Pull> {
  for (let tries = 1; ; tries++) {
    const pull = await readPull(github, slug, number);
    if (pull.mergeable !== undefined || pull.state !== "open" || tries === 4) return pull;
    await sleep(github.retryMs * 2 * tries);
  }
}

async function mergeCleared(watch: Watch, pull: Pull): Promise<Hold | undefined> {
  try {
    const commit = await squashMerge(watch.github, watch.slug, pull);
    watch.log(`#${pull.number}: merged ${short(pull.head)} into ${pull.base} as ${short(commit)}`);
    await afterMerge(watch, pull);
    return undefined;
  } catch (error) {
    if (!isGitHubError(error) || isPassing(error)) throw error;
    return error.httpStatus === 409
      ? {
          kind: "refuse",
          cause: "the head changed as it was being merged",
          remedy: "Have the new head reviewed.",
        }
      : {
          kind: "rejected",
          cause: `GitHub refused the merge: ${error.said}`,
          remedy: "Put that right on GitHub.",
        };
  }
}

/** Judges the head and merges exactly that commit, or says on it why not. */
export async function runGate(watch: Watch, pull: Pull, asker: Permission): Promise<Hold | undefined> {
  const facts = await gatherFacts(watch, pull, asker);
  let hold = judge(facts());
  if (!hold) {
    // First, because the base may require this very status. A job can be queued meanwhile, hence the second look.
    await showStatus(watch, pull, CLEARED);
    hold = judge(facts()) ?? (await mergeCleared(watch, pull));
  }
  if (hold && pull.state === "open") await showStatus(watch, pull, statusFor(hold));
  return hold;
}

/** Runs the gate once for `/omh merge`, and returns the reply. */
export async function mergeOnRequest(
  watch: Watch,
  number: number,
  { head, asker }: { head: string; asker: Permission },
  isRepeat: boolean,
): Promise<string> {
  if (isGateDisabled())
    return "Not merged: the daemon runs with `OMH_DISABLE_NATIVE_MERGE_GATE=1`. Merge it on GitHub, or restart the daemon without that.";
  const pull = await readForGate(watch, number);
  const merged = `Merged \`${short(head)}\` into ${inertLine(pull.base)}.`;
  if (pull.head !== head)
    return "Not merged: the head has changed since you asked. Look at it, then ask again.";
  if (isRepeat && pull.state === "merged" && (await gateStatusOf(watch, pull))?.state === "success") {
    await afterMerge(watch, pull);
    return merged;
  }
  const hold = await runGate(watch, pull, asker);
  if (!hold) return merged;
  const again = hold.kind === "wait" ? " Then write `/omh merge` again." : "";
  return `Not merged: ${inertLine(hold.cause).replace(/\.$/, "")}. ${hold.remedy}${again}`;
}
