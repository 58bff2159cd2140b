import { existsSync, lstatSync, realpathSync } from "node:fs";
import { isOmhError } from "../../core/errors.ts";
import { silentReporter } from "../../core/reporter.ts";
import type { Session } from "../../core/session.ts";
import { plural } from "../../core/text.ts";
import { reasonOf } from "../../engine/errors.ts";
import { withLock } from "../../home/lock.ts";
import { readRecord } from "../../session/records.ts";
import { sandboxState } from "../../session/state.ts";
import { keepCommits } from "../../work/commit.ts";
import { lossesOf } from "../../work/losses.ts";
import { removeSession } from "../../work/remove.ts";
import { scrub } from "../redact.ts";
import { leaveSeat } from "../seats/leave.ts";
import { steadyNow } from "../store/clock.ts";
import type { Store } from "../store/database.ts";
import { eventsOf, recordEvent } from "../store/events.ts";
import { occupantOf } from "./occupants.ts";
import { type CleanupRecord, dropObligation, readCleanupRecords, saveCleanupRecord } from "./records.ts";
import { cleanupOf, type JobWorktree, surveyWorktrees } from "./survey.ts";

export const RETRY_MS = 60_000;
const LOOK_AGAIN_MS = 5 * 60_000;
const [MOST_PER_REPO, MOST_PER_PASS] = [8, 256];
const [MOST_FAILURES, MOST_LOGGED] = [3, 3];
const UNREMOVABLE = "terminal_worktree_unremovable";

export interface PassOptions {
  /** Repositories' keys. Without any, all. */
  repos?: string[] | undefined;
  /** For a pass that a person asks for: no worktree waits for its turn. */
  atOnce?: boolean;
  dryRun?: boolean;
  signal?: AbortSignal;
  log?(text: string): void;
}

type Finding = Pick<CleanupRecord, "state" | "reason">;

export interface Outcome extends ReturnType<typeof cleanupOf> {
  /** In a dry run, whether it would be. */
  removed: boolean;
}

/** Why the worktree must stay after all, going by who is there. */
async function obstacle({ session }: JobWorktree): Promise<Finding | undefined> {
  const { repo, worktree } = session;
  if (!existsSync(repo.commonDir))
    return { state: "unproven", reason: `its repository is gone from ${repo.root}` };
  const found = lstatSync(worktree, { throwIfNoEntry: false });
  if (found && !found.isDirectory()) return { state: "unproven", reason: "its path is not a folder" };
  const sandbox = await sandboxState(session);
  if (sandbox.state === "unknown") return { state: "unproven", reason: sandbox.reason };
  if (readRecord(session)?.seat) return undefined;
  if (sandbox.state === "up") return { state: "pinned", reason: "its sandbox is running" };
  const pid = found && (await occupantOf(realpathSync(worktree)));
  return pid ? { state: "pinned", reason: `process ${pid} is working in it` } : undefined;
}

/** A delegation's files land on its branch first, through the scan. Whatever cannot land keeps the session. */
async function workInTheWay(
  store: Store,
  { id, session, savesWork }: JobWorktree,
  dryRun: boolean,
): Promise<Finding | undefined> {
  if (readRecord(session)?.seat) return undefined;
  let losses = await lossesOf(session);
  if (losses.length > 0 && savesWork) {
    try {
      const { commits } = await keepCommits(
        session,
        { noVerify: true, allowConflicts: true, dryRun },
        silentReporter,
      );
      if (dryRun) return undefined;
      if (commits.length > 0)
        recordEvent(
          store,
          { id, repo: session.repo },
          "work_saved",
          `${plural(commits.length, "commit")} on ${session.branch}`,
        );
    } catch (error) {
      if (!isOmhError(error)) throw error;
      return { state: "pinned", reason: `its files cannot be saved: ${error.message}` };
    }
    losses = await lossesOf(session);
  }
  return losses.length > 0 ? { state: "pinned", reason: `it has ${losses.join(", and ")}` } : undefined;
}

async function reclaim(store: Store, held: JobWorktree, dryRun: boolean): Promise<Finding | undefined> {
  const { id, session, savesWork, reason } = held;
  const found = (await obstacle(held)) ?? (await workInTheWay(store, held, dryRun));
  if (found || dryRun) return found;
  // A job may have been retried while the worktree was being read.
  const [now] = surveyWorktrees(store, id).filter((each) => each.session.uid === session.uid);
  if (now?.state !== "reclaimable") return now;
  if (readRecord(session)?.seat) await leaveSeat(session, id);
  else await removeSession(session, { keepBranch: !savesWork }, silentReporter);
  recordEvent(store, { id, repo: session.repo }, "worktree_reclaimed", `${session.id}: ${reason}`);
  return undefined;
}

/** Those that have waited longest come first, and no repository takes more than its share. */
export function chooseDue(
  worktrees: JobWorktree[],
  records: Map<string, CleanupRecord>,
  now: number,
): JobWorktree[] {
  const dueAt = ({ id }: JobWorktree) => records.get(id)?.next_at ?? 0;
  const taken = new Map<string, number>();
  const hasShare = ({ session: { repo } }: JobWorktree) => {
    taken.set(repo.key, (taken.get(repo.key) ?? 0) + 1);
    return (taken.get(repo.key) ?? 0) <= MOST_PER_REPO;
  };
  return worktrees
    .filter((each) => each.state === "reclaimable" && records.get(each.id)?.state !== "quarantined")
    .filter((each) => dueAt(each) <= now)
    .sort((one, other) => dueAt(one) - dueAt(other))
    .filter(hasShare)
    .slice(0, MOST_PER_PASS);
}

/** The cleanup that remains after one attempt, if any does. */
async function attempt(store: Store, held: JobWorktree, last: CleanupRecord | undefined, dryRun: boolean) {
  const pending = ({ state, reason }: Finding, failures: number, waitMs: number): CleanupRecord => ({
    ...{ id: held.id, state, reason: scrub(reason), failures, next_at: steadyNow(store) + waitMs },
    repeats: last?.reason === scrub(reason) ? last.repeats + 1 : 1,
  });
  try {
    const found = await reclaim(store, held, dryRun);
    return found && pending(found, 0, LOOK_AGAIN_MS);
  } catch (error) {
    const failures = (last?.failures ?? 0) + 1;
    const state = failures < MOST_FAILURES ? "reclaimable" : "quarantined";
    return pending({ state, reason: reasonOf(error) }, failures, RETRY_MS);
  }
}

function note(store: Store, { id, session }: JobWorktree, pending: CleanupRecord): void {
  const isUnremovable = pending.state === "quarantined" || !existsSync(session.repo.commonDir);
  store.transaction(() => {
    saveCleanupRecord(store, pending);
    if (isUnremovable && !eventsOf(store, id).some(({ kind }) => kind === UNREMOVABLE))
      recordEvent(store, { id, repo: session.repo }, UNREMOVABLE, `${session.worktree}: ${pending.reason}`);
  });
}

async function pass(
  store: Store,
  { repos, atOnce, dryRun = false, signal, log }: PassOptions,
): Promise<Outcome[]> {
  const all = surveyWorktrees(store);
  const records = readCleanupRecords(store);
  for (const id of dryRun ? [] : records.keys())
    if (!all.some((each) => each.id === id)) dropObligation(store, id);
  const inScope = all.filter(({ session }) => !repos || repos.includes(session.repo.key));
  const outcomes: Outcome[] = [];
  for (const held of chooseDue(inScope, records, atOnce ? Infinity : steadyNow(store))) {
    if (signal?.aborted) break;
    const pending = await attempt(store, held, records.get(held.id), dryRun);
    outcomes.push({ ...cleanupOf({ ...held, ...pending }, pending?.failures), removed: !pending });
    if (dryRun) continue;
    if (pending) note(store, held, pending);
    else dropObligation(store, held.id);
    const { worktree } = held.session;
    if (!pending) log?.(`removed ${worktree}: ${held.reason}`);
    else if (pending.repeats <= MOST_LOGGED) log?.(`kept ${worktree} (${pending.state}): ${pending.reason}`);
  }
  return outcomes;
}

/** Removes a bounded number of the worktrees that jobs have finished with. One that fails holds up no other. */
export function reclaimPass(store: Store, options: PassOptions = {}): Promise<Outcome[]> {
  return options.dryRun ? pass(store, options) : withLock("reclaim", () => pass(store, options));
}

/** The same for one job's session, whether or not its turn has come. A quarantined one stays. */
export function reclaimOne(
  store: Store,
  { uid }: Session,
  job: string,
  dryRun: boolean,
): Promise<{ removed: boolean; reason: string }> {
  const work = async () => {
    const held = surveyWorktrees(store, job).find(({ session }) => session.uid === uid);
    if (held?.state !== "reclaimable") return { removed: false, reason: held?.reason ?? "it has changed" };
    const last = readCleanupRecords(store).get(job);
    const found = last?.state === "quarantined" ? last : await reclaim(store, held, dryRun);
    return { removed: !found, reason: (found ?? held).reason };
  };
  return dryRun ? work() : withLock("reclaim", work);
}
