import { short } from "../../git/refs.ts";
import type { Signal } from "../../github/checks.ts";
import type { Protection } from "../../github/protection.ts";
import type { Pull } from "../../github/pulls.ts";
import type { MergeMethod, Permission } from "../../github/repositories.ts";
import type { JobSettings } from "../../profile/job-settings.ts";

export const GATE_CONTEXT = "omh/merge-gate";

/** A reviewer's latest word: an agent's decision, or a person's review on GitHub. */
export interface Verdict {
  reviewer: string;
  commit: string;
  approves: boolean;
  /** Whether this reviewer also wrote some of the pull request. */
  isImplementer: boolean;
}

/** The ids of the jobs that may still change the branch. */
export interface BranchJobs {
  /** Those that will get on by themselves. */
  inFlight: string[];
  /** Those that need a person, and have others queued behind them. */
  blocking: string[];
}

export interface Facts {
  pull: Pull;
  settings: JobSettings["merge_gate"];
  /** The permission of whoever asked. Undefined for an automatic merge. */
  asker: Permission | undefined;
  jobs: BranchJobs;
  verdicts: Verdict[];
  /** All but the gate's own. Undefined when they cannot all be read. */
  checks: Signal[] | undefined;
  /** Whether there may be check runs that the token cannot see. */
  hasHiddenChecks: boolean;
  mayHaveWorkflows: boolean;
  /** How long omh has known this head. */
  headAgeMs: number;
  protection: Protection;
  isBehind: boolean;
  /** Those that both the repository and the base allow, the preferred first. */
  mergeMethods: MergeMethod[];
}

export interface Hold {
  /** A wait ends by itself. A refusal needs somebody to act, and a rejection is GitHub's own refusal. */
  kind: "wait" | "refuse" | "rejected";
  cause: string;
  remedy: string;
}

const wait = (cause: string, remedy: string): Hold => ({ kind: "wait", cause, remedy });
const refuse = (cause: string, remedy: string): Hold => ({ kind: "refuse", cause, remedy });

const REVIEW = "Ask for a review of this head: `/omh <agent> review`.";
const UPDATE = "Update the branch, then have the new head reviewed. omh never changes a reviewed head.";

const UNDECIDED = wait("GitHub is still working out whether it merges", "Give it a moment.");

const outOfDate = ({ base }: Pull) =>
  refuse(`it is behind ${base}, which requires an up-to-date head`, UPDATE);

export const mayRequireGate = ({ isKnown, requiredChecks }: Protection): boolean =>
  !isKnown || requiredChecks.includes(GATE_CONTEXT);

export function mergeMethodFor({ mergeMethods, settings: { merge_method } }: Facts): MergeMethod | undefined {
  return mergeMethods.find((method) => merge_method === "auto" || merge_method === method);
}

function isAllowed({ pull, settings: { merge_rule }, asker }: Facts): Hold | undefined {
  if (pull.state !== "open")
    return refuse(`the pull request is ${pull.state}`, "Only an open one can be merged.");
  if (pull.isDraft) return refuse("the pull request is a draft", "Mark it ready for review.");
  const change = "Or change `merge_gate.merge_rule` with `omh repo set`.";
  if (merge_rule === "none") return refuse("merge_rule is none", `Merge it on GitHub. ${change}`);
  if (merge_rule === "owner" && asker !== "admin")
    return refuse("merge_rule is owner, so only an admin may merge", `Have an admin ask. ${change}`);
  return undefined;
}

export function holdOfJobs({ inFlight: [job], blocking: [blocked] }: BranchJobs): Hold | undefined {
  if (job) return wait(`job ${job} is in flight on the branch`, `Let it finish, or \`/omh cancel ${job}\`.`);
  if (!blocked) return undefined;
  return refuse(
    `job ${blocked} is blocked, with more work queued behind it`,
    `See why with \`/omh status\`, or \`/omh cancel ${blocked}\`.`,
  );
}

/** Whether a status gives one of those two causes. */
export const blamesJob = (description: string): boolean => /^job j\d+ is /.test(description);

const isQuiet = ({ jobs }: Facts) => holdOfJobs(jobs);

function isApproved({ pull, verdicts }: Facts): Hold | undefined {
  const objector = verdicts.find(({ approves }) => !approves)?.reviewer;
  if (objector)
    return refuse(
      `${objector} has requested changes`,
      "Make them, then ask the same reviewer to look again.",
    );
  const independent = verdicts.filter(({ isImplementer }) => !isImplementer);
  if (independent.some(({ commit }) => commit === pull.head)) return undefined;
  const own = verdicts.find(({ commit }) => commit === pull.head)?.reviewer;
  if (own)
    return refuse(`only its implementer, ${own}, has approved this head`, "Ask another agent to review it.");
  const earlier = independent.at(-1)?.commit;
  return earlier
    ? refuse(`the approval is for ${short(earlier)}, and the head is now ${short(pull.head)}`, REVIEW)
    : refuse(`nobody has approved ${short(pull.head)}`, REVIEW);
}

function passesChecks({
  checks,
  hasHiddenChecks,
  settings,
  protection,
  mayHaveWorkflows,
  headAgeMs,
}: Facts): Hold | undefined {
  if (!checks)
    return refuse("the checks cannot be read", "Give omh's token read access to actions and statuses.");
  const failed = checks.find(({ state }) => state === "failure");
  if (failed) return refuse(`the check ${failed.name} did not pass`, "Fix it, or run it again.");
  const reported = [GATE_CONTEXT, ...checks.map(({ name }) => name.toLowerCase())];
  // A required check that the token cannot see is left to GitHub's verdict.
  const expected = hasHiddenChecks ? [] : protection.requiredChecks;
  const awaited =
    checks.find(({ state }) => state === "pending")?.name ??
    expected.find((name) => !reported.includes(name));
  if (awaited) return wait(`the check ${awaited} has not finished`, "Let it finish.");
  if (checks.length > 0) return undefined;
  const [patienceMs, span] = mayHaveWorkflows ? [600_000, "10 minutes"] : [60_000, "a minute"];
  if (headAgeMs < patienceMs)
    return wait("no check has reported yet", `A new head is given ${span} for one to start.`);
  return settings.require_external_ci
    ? refuse("no check has judged this head", "Run one, or turn off `merge_gate.require_external_ci`.")
    : undefined;
}

function isMergeable({ pull, protection, isBehind }: Facts): Hold | undefined {
  if (protection.needsQueue)
    return refuse(`${pull.base} requires a merge queue`, "Add it to the queue on GitHub.");
  if (pull.mergeable === undefined) return UNDECIDED;
  if (!pull.mergeable) return refuse(`it conflicts with ${pull.base}`, UPDATE);
  if (!isBehind) return undefined;
  if (protection.needsUpToDate) return outOfDate(pull);
  return protection.isKnown
    ? undefined
    : refuse(`it is behind ${pull.base}, whose protection cannot be read`, UPDATE);
}

function hasMethod(facts: Facts): Hold | undefined {
  if (mergeMethodFor(facts)) return undefined;
  const { pull, mergeMethods, settings } = facts;
  return mergeMethods.length > 0
    ? refuse(
        `${pull.base} does not allow the merge method ${settings.merge_method}`,
        `Choose one that it does: \`omh repo set merge_gate.merge_method ${mergeMethods[0]}\`.`,
      )
    : refuse(`${pull.base} allows no merge method`, "Allow one in the repository's settings and rules.");
}

const blocked = ({ base }: Pull): Hold =>
  refuse(
    `GitHub blocks it, since a rule of ${base} is not met`,
    "Its page names the rule, such as a required review. omh never uses an admin's right to bypass one.",
  );

/** A block may be for want of the gate's own status. Where it cannot be, there is no need to post that and see. */
function isNotBlocked({ pull, protection }: Facts): Hold | undefined {
  return pull.mergeState === "blocked" && !mayRequireGate(protection) ? blocked(pull) : undefined;
}

/** The first thing that stands in the way of merging this head, if any does. */
export function judge(facts: Facts): Hold | undefined {
  for (const check of [isAllowed, isQuiet, isApproved, passesChecks, isMergeable, hasMethod, isNotBlocked]) {
    const hold = check(facts);
    if (hold) return hold;
  }
  return undefined;
}

/**
 * What GitHub holds against a pull request once the gate's success is in. It would take an admin's merge all the
 * same, so only a state that is known to mean yes passes.
 */
export function objectionOfGitHub(pull: Pull, hasHiddenChecks: boolean): Hold | undefined {
  const { mergeState } = pull;
  if (mergeState === "clean" || mergeState === "has_hooks") return undefined;
  if (mergeState === "unknown") return UNDECIDED;
  if (mergeState === "blocked") return blocked(pull);
  if (mergeState === "behind") return outOfDate(pull);
  if (mergeState !== "unstable") return refuse(`GitHub calls it ${mergeState}`, "Its page says why.");
  return hasHiddenChecks
    ? refuse("a check that omh's token cannot read has not passed", "Let it finish, or run it again.")
    : undefined;
}
