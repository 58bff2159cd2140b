import { setTimeout as sleep } from "node:timers/promises";
import { context } from "../../core/context.ts";
import { short } from "../../git/refs.ts";
import { isGitHubError, isTransient } from "../../github/errors.ts";
import { inertLine } from "../../github/inert.ts";
import { mergePull, type Pull, readPull } from "../../github/pulls.ts";
import type { Permission } from "../../github/repositories.ts";
import { closeTask } from "../close.ts";
import { enqueueRequest, type OutboxEntry } from "../outbox/outbox.ts";
import { waitingIn } from "../queue.ts";
import type { Watch } from "../watch.ts";
import { CLEARED, showStatus, statusFor, wasMergedByGate } from "./commit-status.ts";
import { gatherFacts } from "./facts.ts";
import { type Facts, type Hold, judge, mergeMethodFor, objectionOfGitHub } from "./gate.ts";

/** With the waits between them, these take about 15 seconds. */
const MOST_READINGS = 6;

export const isGateDisabled = (): boolean => context().env.OMH_DISABLE_NATIVE_MERGE_GATE === "1";

async function afterMerge(watch: Watch, pull: Pull): Promise<void> {
  await closeTask(watch, pull.number, { ...pull, state: "merged" });
  enqueueRequest(watch, pull.number, { kind: "tidy" });
}

/** GitHub starts to work out whether a pull request merges only when it is asked. */
export async function readForGate({ github, slug }: Watch, number: number): Promise<Pull> {
  for (let tries = 1; ; tries++) {
    const pull = await readPull(github, slug, number);
    if (pull.mergeable !== undefined || pull.state !== "open" || tries === 4) return pull;
    await sleep(github.retryMs * 2 * tries);
  }
}

const changed = (part: string): Hold => ({
  kind: "refuse",
  cause: `the ${part} changed as it was being merged`,
  remedy: "Have it reviewed again.",
});

/** GitHub's verdict trails a new status by some seconds, so an objection is believed only when it lasts. */
async function askGitHub(
  { github, slug }: Watch,
  { pull, hasHiddenChecks }: Facts,
): Promise<Hold | undefined> {
  for (let tries = 1; ; tries++) {
    const now = await readPull(github, slug, pull.number);
    const moved = (["head", "base", "state"] as const).find((part) => now[part] !== pull[part]);
    if (moved) return changed(moved);
    const hold = objectionOfGitHub(now, hasHiddenChecks);
    if (!hold) return undefined;
    if (tries === MOST_READINGS) return { ...hold, kind: "rejected" };
    await sleep(github.retryMs * 2 ** tries);
  }
}

/** It is queued before the merge, so that neither a lost answer nor a crash loses it. */
function enqueueNotice(watch: Watch, { number, head }: Pull): void {
  const isOwed = waitingIn<OutboxEntry>(watch, "outbox").some(
    ({ item }) => item.kind === "merge notice" && item.thread === number && item.head === head,
  );
  if (!isOwed) enqueueRequest(watch, number, { kind: "merge notice", head });
}

const mergedReply = ({ head, base }: Pull) => `Merged \`${short(head)}\` into ${inertLine(base)}.`;

/** The comment on a merge that nobody asked for, if that merge took place. */
export async function mergeNotice(watch: Watch, number: number, head: string): Promise<string | undefined> {
  const pull = await readPull(watch.github, watch.slug, number);
  if (pull.head !== head || !(await wasMergedByGate(watch, pull))) return undefined;
  return `${mergedReply(pull)} It was approved and had cleared the gate, and \`merge_gate.auto_merge\` is on.`;
}

async function mergeCleared(watch: Watch, facts: Facts): Promise<Hold | undefined> {
  const { pull, asker } = facts;
  if (!asker) enqueueNotice(watch, pull);
  try {
    const commit = await mergePull(watch.github, watch.slug, pull, mergeMethodFor(facts));
    watch.log(`#${pull.number}: merged ${short(pull.head)} into ${pull.base} as ${short(commit)}`);
    await afterMerge(watch, pull);
    return undefined;
  } catch (error) {
    if (!isGitHubError(error) || isTransient(error)) throw error;
    if (error.httpStatus === 409) return changed("head");
    return {
      kind: "rejected",
      cause: `GitHub refused the merge: ${error.said}`,
      remedy: "Put that right on GitHub.",
    };
  }
}

/** Judges the head and merges exactly that commit, or says on it why not. With no `asker`, the merge is automatic. */
export async function runGate(watch: Watch, pull: Pull, asker?: Permission): Promise<Hold | undefined> {
  const facts = await gatherFacts(watch, pull, asker);
  let hold = judge(facts());
  if (!hold) {
    // First, because the base may require this very status. A job can be queued meanwhile, hence the second look.
    await showStatus(watch, pull, CLEARED);
    hold = (await askGitHub(watch, facts())) ?? judge(facts()) ?? (await mergeCleared(watch, facts()));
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
  if (pull.head !== head)
    return "Not merged: the head has changed since you asked. Look at it, then ask again.";
  if (isRepeat && (await wasMergedByGate(watch, pull))) {
    await afterMerge(watch, pull);
    return mergedReply(pull);
  }
  const hold = await runGate(watch, pull, asker);
  if (!hold) return mergedReply(pull);
  const again = hold.kind === "wait" ? " Then write `/omh merge` again." : "";
  return `Not merged: ${inertLine(hold.cause).replace(/\.$/, "")}. ${hold.remedy}${again}`;
}
