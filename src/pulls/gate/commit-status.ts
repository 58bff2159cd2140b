import { fitted, postStatus, type Status, statusesOf } from "../../github/checks.ts";
import { protectionOf } from "../../github/protection.ts";
import type { Pull } from "../../github/pulls.ts";
import type { Watch } from "../watch.ts";
import { jobsOnBranch } from "./facts.ts";
import { blamesJob, GATE_CONTEXT, type Hold, holdOfJobs, mayRequireGate } from "./gate.ts";

export const CLEARED: Status = { state: "success", description: "omh merge gate has cleared this head" };
const UNJUDGED: Status = { state: "pending", description: "omh merge gate has not cleared this head" };
const NOT_APPLIED = "omh merge gate is not applied to this head";

export const statusFor = ({ kind, cause }: Hold): Status => ({
  state: kind === "wait" ? "pending" : "failure",
  description: cause,
});

async function gateStatusOf({ github, slug }: Watch, { head }: Pull): Promise<Status | undefined> {
  return (await statusesOf(github, slug, head)).find(({ name }) => name === GATE_CONTEXT);
}

export async function wasMergedByGate(watch: Watch, pull: Pull): Promise<boolean> {
  return pull.state === "merged" && (await gateStatusOf(watch, pull))?.description === CLEARED.description;
}

/** Only a change is posted, since a commit takes at most 1,000 statuses in one context. */
export async function showStatus(watch: Watch, pull: Pull, wanted: Status): Promise<void> {
  const [shown, { state, description }] = [await gateStatusOf(watch, pull), fitted(wanted)];
  if (shown?.state !== state || shown.description !== description)
    await postStatus(watch.github, watch.slug, pull.head, GATE_CONTEXT, wanted);
}

/** Whether it blames a job that has since ended or been blocked. */
function isOutdated(watch: Watch, pull: Pull, { description }: Status): boolean {
  return blamesJob(description) && holdOfJobs(jobsOnBranch(watch, pull))?.cause !== description;
}

/** A wait or a refusal stays, unless it is outdated. A success on a head that did not merge does not. */
export async function markUnjudged(watch: Watch, pull: Pull): Promise<void> {
  const shown = await gateStatusOf(watch, pull);
  if (
    !shown ||
    shown.state === "success" ||
    shown.description === NOT_APPLIED ||
    isOutdated(watch, pull, shown)
  )
    await showStatus(watch, pull, UNJUDGED);
}

/** Where the gate is, or may be, a required check, its absence must not read as a pass. */
export async function withdrawMarker(watch: Watch, pull: Pull): Promise<void> {
  const shown = await gateStatusOf(watch, pull);
  if (!shown || (shown.description !== UNJUDGED.description && !isOutdated(watch, pull, shown))) return;
  const state = mayRequireGate(await protectionOf(watch.github, watch.slug, pull.base))
    ? "pending"
    : "success";
  await showStatus(watch, pull, { state, description: NOT_APPLIED });
}
