import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { survey } from "../../../src/cleanup/survey.ts";
import { findRepo } from "../../../src/git/repo.ts";
import { cancelJob } from "../../../src/jobs/control.ts";
import { chooseDue, reclaimPass } from "../../../src/jobs/reclaim/pass.ts";
import type { CleanupRecord } from "../../../src/jobs/reclaim/records.ts";
import { countCleanups, type JobWorktree, listCleanups } from "../../../src/jobs/reclaim/survey.ts";
import { openStore } from "../../../src/jobs/store/database.ts";
import { eventsOf } from "../../../src/jobs/store/events.ts";
import { insertJob } from "../../../src/jobs/store/jobs.ts";
import { releaseTaskLocks, takeLock } from "../../../src/jobs/store/locks.ts";
import { createTask, endTask } from "../../../src/jobs/store/tasks.ts";
import type { Job } from "../../../src/jobs/types.ts";
import { updateRecord } from "../../../src/session/records.ts";
import { testClock } from "../../support/clock.ts";
import { newRig } from "../../work/rig.ts";
import { patchJob } from "../stored.ts";

const HOUR = 3_600_000;

/** A real session, as a job that succeeded `hours` ago left it. */
async function afterJob(changes: Partial<Job>, hours = 0) {
  const rig = await newRig({ "README.md": "hello\n", ".gitignore": "build\n" }).start();
  const { session } = rig;
  const repo = findRepo(rig.checkout);
  const store = await openStore();
  onTestFinished(() => store.close());
  const draft = {
    agent: "ada",
    runtime: "claude",
    policy: "auto",
    seat: false,
    resumes: false,
    repo,
    prompt: "Go",
    depth: 0,
  } as const;
  const queue = (more: Partial<Job> = {}) => insertJob(store, { action: "implement", ...draft, ...more }).id;
  const id = queue({ session: session.id, ...changes });
  const endedAt = Date.now() - hours * HOUR;
  patchJob(store, id, { state: "succeeded", finished_at: endedAt });
  updateRecord(session, { job: id, usedAt: new Date(endedAt - 1000).toISOString() });
  const log: string[] = [];
  const pass = (atOnce = true) => reclaimPass(store, { atOnce, log: (line) => log.push(line) });
  const why = async () => {
    await pass();
    return listCleanups(store).map(({ state, reason }) => `${state}: ${reason}`)[0] ?? "removed";
  };
  return { rig, session, repo, store, queue, pass, why, log };
}

test("a task's worktree goes only when nothing needs it or would be lost, and its branch stays", async () => {
  const { rig, session, repo, store, queue, why, log } = await afterJob({ task_id: "t1" }, 1000);
  const task = createTask(store, { id: "t1", repo, pull: 1, title: "", workspace: "j1" });
  rig.agent("echo 1 >kept; save Kept");
  await rig.keep();
  expect(await why()).toBe("pinned: the task t1 is pr_open");

  endTask(store, task, { state: "merged" });
  const later = queue({ task_id: "t1" });
  expect(await why()).toBe("pinned: j2 is not finished");
  cancelJob(store, later);
  takeLock(store, { repo: repo.key, kind: "branch", name: session.branch, owner: "t1" });
  expect(await why()).toBe("pinned: t1 holds the branch lock on omh/s01");
  releaseTaskLocks(store, task);

  store.run(`INSERT INTO jobs (number, data) VALUES (9, '{"state":"queued"}')`);
  expect(await why()).toBe("pinned: the unfinished job j9 has a malformed record");
  store.run("DELETE FROM jobs WHERE number = 9");

  const visitor = spawn("sleep", ["600"], { cwd: session.worktree });
  onTestFinished(() => void visitor.kill());
  expect(await why()).toBe(`pinned: process ${visitor.pid} is working in it`);
  visitor.kill();
  await once(visitor, "exit");

  rig.agent("echo 2 >more; echo ignored >build");
  for (let look = 0; look < 4; look++) expect(await why()).toBe("pinned: it has 1 uncommitted file: more");
  expect(log.filter((line) => line.includes("uncommitted"))).toHaveLength(3);
  rig.agent("save More");
  expect(await why()).toBe("pinned: it has 1 commit not yet kept");
  await rig.keep();
  rig.user("git merge -q omh/s01");

  expect(await reclaimPass(store, { atOnce: true, dryRun: true })).toMatchObject([{ removed: true }]);
  expect(existsSync(session.worktree)).toBe(true);
  expect(await why()).toBe("removed");
  expect([existsSync(session.worktree), rig.user("git log -1 --format=%s omh/s01")]).toEqual([false, "More"]);
  expect(eventsOf(store, "j1").at(-1)?.kind).toBe("worktree_reclaimed");
});

test("a delegation's goes after its time, once its files are scanned and saved, but never with a person's edit", async () => {
  const { rig, session, why } = await afterJob({ parent_job_id: "j0" }, 73);
  rig.agent("echo 1 >work; save Work; echo 2 >scrap");
  rig.settings('[workflow]\ndelegation_worktree_ttl = "74h"');
  expect(await why()).toBe("pinned: it is kept for 74h after its last use");
  rig.settings("[workflow]\ndelegation_worktree_ttl = 0");
  expect(await why()).toContain("is off");
  rig.settings("");
  await rig.relaunch({ NPM_TOKEN: "npm_0123456789abcdef" });
  rig.agent("echo npm_0123456789abcdef >scrap");
  expect(await why()).toContain("pinned: its files cannot be saved: this work holds a secret");
  rig.agent("echo 2 >scrap");

  const use = (hours: number) =>
    updateRecord(session, { usedAt: new Date(Date.now() - hours * HOUR).toISOString() });
  use(72.5);
  expect(await why()).toBe("pinned: it has 1 commit not yet kept, and 1 uncommitted file: scrap");
  use(74);
  expect(await why()).toBe("removed");
  expect([rig.subjects(), rig.show("scrap")]).toEqual([["Work", "Work in progress"], "2"]);
});

test("a removal that fails is tried each minute, and the third failure is quarantined until reopened", async () => {
  const { rig, session, store, pass } = await afterJob({ action: "ask" }, 73);
  const lock = join(rig.checkout, ".git/refs/heads/omh/s01.lock");
  writeFileSync(lock, "");
  const clock = testClock();
  for (const failures of [1, 2, 3]) {
    expect(await pass(false)).toMatchObject([{ removed: false, failures }]);
    expect(await pass(false)).toEqual([]);
    clock.pass(61_000);
  }
  expect(await pass()).toEqual([]);
  const { world } = rig;
  expect(await world.ok(["job", "cleanup", "list", "--state", "quarantined"])).toMatch(
    /j1 +s01 +quarantined.*s01\.lock/,
  );
  expect((await world.json(["status"])).worktrees).toEqual({
    reclaimable: 0,
    pinned: 0,
    unproven: 0,
    quarantined: 1,
  });

  rmSync(lock);
  await world.ok(["--dry-run", "job", "cleanup", "reopen", "j1"]);
  expect(countCleanups(store).quarantined).toBe(1);
  await world.ok(["job", "cleanup", "reopen", "j1"]);
  expect(await world.ok(["job", "cleanup", "run"])).toMatch(/j1 +s01 +removed/);
  expect(existsSync(session.record)).toBe(false);
  expect((await world.omh(["job", "cleanup", "reopen", "j1"])).stderr).toContain("is not quarantined");
});

test("what cannot be proved to be a job's is left alone", async () => {
  const { rig, session, store, why } = await afterJob({ action: "ask" }, 73);
  renameSync(rig.checkout, `${rig.checkout}-moved`);
  for (let look = 0; look < 2; look++) expect(await why()).toMatch(/^unproven: its repository is gone/);
  expect(eventsOf(store, "j1").filter(({ kind }) => kind === "terminal_worktree_unremovable")).toHaveLength(
    1,
  );
  renameSync(`${rig.checkout}-moved`, rig.checkout);
  updateRecord(session, { job: "j7" });
  expect(await why()).toBe("unproven: the store has no job j7 that made it");
  updateRecord(session, { job: undefined });
  expect([await why(), existsSync(session.worktree)]).toEqual(["removed", true]);
});

test("a pass gives each repository its share, and starts with those that it has not seen", () => {
  const holding = (key: string, n: number) =>
    ({ id: `${key}${n}`, state: "reclaimable", session: { repo: { key } } }) as JobWorktree;
  const holdings = [...Array.from({ length: 20 }, (_, n) => holding("a", n)), holding("b", 0)];
  const first = chooseDue(holdings, new Map(), 10).map(({ id }) => id);
  expect(first).toEqual(["a0", "a1", "a2", "a3", "a4", "a5", "a6", "a7", "b0"]);
  const seen = new Map(first.map((id) => [id, { next_at: 5 } as CleanupRecord]));
  expect(chooseDue(holdings, seen, 10)[0].id).toBe("a8");
});

test.for([
  ["is blocked", {}],
  ["has a delegation that failed", { awaiting: [] }],
  ["is paused", { awaiting: [], pause: { kind: "questions", since: 1, legs: [] } }],
] as const)("a job that %s keeps a merged task's worktree only for the work in it", async ([, more]) => {
  const { rig, repo, store, why } = await afterJob({ task_id: "t1" });
  const task = createTask(store, { id: "t1", repo, pull: 1, title: "", workspace: "j1" });
  patchJob(store, "j1", { state: "blocked", ...more });
  expect(await why()).toBe("pinned: j1 is not finished");
  endTask(store, task, { state: "merged" });
  rig.agent("echo 1 >unsaved");
  expect(await why()).toMatch(/^pinned: it has 1 uncommitted/);
  rig.agent("rm unsaved");
  expect(await why()).toBe("removed");
});

test("a worktree that was kept is looked at again on time, though the date is set back", async () => {
  const { rig, pass } = await afterJob({}, 1000);
  const clock = testClock();
  rig.agent("echo 1 >unsaved");
  expect(await pass(false)).toMatchObject([{ removed: false }]);
  clock.setBack(HOUR);
  expect(await pass(false)).toEqual([]);
  clock.pass(6 * 60_000);
  expect(await pass(false)).toHaveLength(1);
});

test("prune removes a job's session by the same rules, with no daemon", async () => {
  const { rig, session, store } = await afterJob({}, 1000);
  // A whole prune could take the images that other tests share.
  const finding = async () => (await survey()).find(({ name }) => name === session.container)!;
  rig.agent("echo 1 >kept; save Kept");
  expect(await finding()).toMatchObject({ disposition: "in use", reason: expect.stringContaining("it has") });
  await rig.keep();
  const spare = await finding();
  expect(spare).toMatchObject({ disposition: "removable", reason: "it has not been used for 72h" });
  rig.agent("echo 2 >late");
  await expect(spare.remove!()).rejects.toThrow("it has");
  rig.agent("rm late");
  await spare.remove!();
  expect([existsSync(session.worktree), rig.subjects()]).toEqual([false, ["Kept"]]);
  expect(eventsOf(store, "j1").map(({ kind }) => kind)).toContain("worktree_reclaimed");
});
