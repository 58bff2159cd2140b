import { reasonOf } from "../engine/errors.ts";
import { absentOn, isTransient } from "../github/errors.ts";
import { openPulls, type Pull, readPull } from "../github/pulls.ts";
import { deleteBranch, readRepository, tipOf } from "../github/repositories.ts";
import { isApproved, isTerminal, OPEN_TASK_STATES, type Task } from "../jobs/model/task.ts";
import { applyToTask, listTasks, taskOfPull } from "../jobs/store/tasks.ts";
import { loadSettings } from "../profile/profile.ts";
import { closeTask } from "./close.ts";
import { markUnjudged, wasMergedByGate, withdrawMarker } from "./gate/commit-status.ts";
import { followChecks } from "./gate/facts.ts";
import type { Hold } from "./gate/gate.ts";
import { isGateDisabled, readForGate, runGate } from "./gate/merge.ts";
import { jobsOfPull, wasOpenedByAgent } from "./history.ts";
import { firstSeen } from "./tables.ts";
import type { Watch } from "./watch.ts";

const LONGEST_REST_MS = 5 * 60_000;

/** When each pull request is next looked at. One that has long been the same is looked at less often. */
export type Schedule = Map<number, { situation: string; since: number; due: number; isRejected: boolean }>;

function tasksWithPulls({ store, repo }: Watch): (Task & { pull: number })[] {
  return listTasks(store, { repo, states: OPEN_TASK_STATES }).flatMap((task) =>
    task.pull ? { ...task, pull: task.pull } : [],
  );
}

async function reconcileOpen(watch: Watch, task: Task, listed: Pull): Promise<Hold | undefined> {
  const { auto_merge, merge_rule } = loadSettings(watch.repo).merge_gate;
  // Asking an agent to look at somebody's pull request is not asking for it to be merged.
  const isOurs = wasOpenedByAgent(watch, listed.number);
  const isLeftToPerson = task.state === "awaiting_human_merge" || (task.state === "checks_failed" && !isOurs);
  if (isApproved(task)) await followChecks(watch, listed);
  if (!auto_merge || isGateDisabled() || isLeftToPerson) {
    await withdrawMarker(watch, listed);
    return undefined;
  }
  if (!isApproved(task) || listed.isDraft) {
    await markUnjudged(watch, listed);
    return undefined;
  }
  const hold = isOurs ? await runGate(watch, await readForGate(watch, listed.number)) : undefined;
  if (!isOurs || merge_rule !== "self") applyToTask(watch.store, task, { type: "left_to_person" });
  return hold;
}

async function reconcileWhenDue(watch: Watch, schedule: Schedule, task: Task, pull: Pull): Promise<void> {
  firstSeen(watch.store, watch.slug, pull.head);
  const jobs = jobsOfPull(watch, pull.number).map(({ state }) => state);
  const situation = JSON.stringify([
    pull.head,
    pull.base,
    pull.isDraft,
    pull.updatedAt,
    task.state,
    jobs,
    loadSettings(watch.repo).merge_gate,
  ]);
  const last = schedule.get(pull.number);
  if (last?.situation === situation && last.due > performance.now()) return;
  const since = last?.situation === situation ? last.since : performance.now();
  const hold = await reconcileOpen(watch, task, pull);
  const age = performance.now() - since;
  // Each try at a merge that GitHub rejects posts two statuses.
  const isRejected = hold?.kind === "rejected";
  const rest = isRejected ? Math.max(age, 60_000) : Math.min(age / 10, LONGEST_REST_MS);
  schedule.set(pull.number, { situation, since, due: performance.now() + rest, isRejected });
}

/** Follows each unfinished task's pull request: its marker, its automatic merge, and its end. */
export async function reconcilePulls(watch: Watch, schedule: Schedule): Promise<void> {
  const { store, repo, github, slug } = watch;
  const numbers = new Set(tasksWithPulls(watch).map(({ pull }) => pull));
  for (const number of schedule.keys()) if (!numbers.has(number)) schedule.delete(number);
  if (numbers.size === 0) return;
  const open = new Map((await openPulls(github, slug)).map((pull) => [pull.number, pull]));
  const failures: string[] = [];
  for (const number of numbers) {
    try {
      const pull = open.get(number) ?? (await readPull(github, slug, number).catch(absentOn(404, 410)));
      const task = taskOfPull(store, repo, number);
      if (!task || isTerminal(task) || watch.isStopping()) continue;
      if (pull?.state === "open") await reconcileWhenDue(watch, schedule, task, pull);
      else await closeTask(watch, number, pull, [...open.values()]);
    } catch (error) {
      if (isTransient(error)) throw error;
      failures.push(`#${number}: ${reasonOf(error)}`);
    }
  }
  if (failures.length > 0) throw new Error(failures.join("; "));
}

/** Deleting a branch would lose what was pushed after the merge, and close the pull requests that use it. */
async function isSpent({ github, slug }: Watch, { branch, head }: Pull): Promise<boolean> {
  const isUsed = (await openPulls(github, slug)).some(
    (other) => other.base === branch || (!other.isFork && other.branch === branch),
  );
  if (isUsed || (await readRepository(github, slug)).defaultBranch === branch) return false;
  return (await tipOf(github, slug, branch)) === head;
}

/** Once a task has ended: takes back the gate's marker, or deletes an agent's branch that the gate merged. */
export async function tidyAfter(watch: Watch, number: number): Promise<void> {
  const { store, repo, github, slug } = watch;
  const task = taskOfPull(store, repo, number);
  if (task && !isTerminal(task)) return;
  const pull = await readPull(github, slug, number);
  if (!(await wasMergedByGate(watch, pull))) await withdrawMarker(watch, pull);
  else if (wasOpenedByAgent(watch, number) && (await isSpent(watch, pull)))
    await deleteBranch(github, slug, pull.branch);
}
