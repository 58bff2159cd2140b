import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sessionsOf } from "../../src/home/sessions.ts";
import { cancelJob, dismissTask, retryJob } from "../../src/jobs/control.ts";
import { enqueue } from "../../src/jobs/enqueue.ts";
import { reclaimPass } from "../../src/jobs/reclaim/pass.ts";
import { listLocks } from "../../src/jobs/store/locks.ts";
import { requireTask } from "../../src/jobs/store/tasks.ts";
import { endLostTasks } from "../../src/jobs/stranded.ts";
import { patchTask } from "../jobs/stored.ts";
import { failure } from "../support/refusals.ts";
import { implement, newForum } from "./forum.ts";

async function setUp() {
  const forum = await newForum();
  const { store, repo } = forum;
  return {
    ...forum,
    task: (id = "t1") => requireTask(store, repo, id),
    queue: (base?: string) =>
      enqueue(store, { action: "implement", agent: "ada", repo, prompt: "Fix", base }).id,
  };
}

/** A pull request on which ada has been asked to implement, as j1 of the task t1. */
async function asked() {
  const forum = await setUp();
  const pull = forum.hosted.openPull("a");
  await forum.write(pull.number, "@ada implement a fix");
  return { ...forum, pull };
}

test("a merge under a running job leaves the task its lock, and then strands the commit that came late", async () => {
  const forum = await asked();
  const { world, store, pull, task } = forum;
  forum.start("j1");
  Object.assign(pull, { state: "closed", merged_at: forum.hosted.now() });
  await forum.reconcile();
  expect([task().state, listLocks(store).some(({ kind }) => kind === "branch")]).toEqual([
    "implementing",
    true,
  ]);

  const tip = await implement(forum, "j1");
  await forum.reconcile();
  const why = "pull request 1 was merged, and omh/s01 has commits that were never pushed";
  expect([task(), listLocks(store)]).toMatchObject([{ state: "stranded", why }, []]);
  for (const command of ["task list", "status"])
    expect(await world.ok(command.split(" "))).toContain(`WHY: ${why}`);

  expect(() => retryJob(store, "j1")).toThrow(
    failure("wrong_state", "belongs to the task t1, which is stranded"),
  );
  cancelJob(store, "j1");
  expect(await reclaimPass(store)).toMatchObject([{ removed: true }]);
  expect(world.git(["rev-parse", "omh/s01"])).toBe(tip);
  await world.ok(["task", "dismiss", "t1"]);
  expect(await world.ok(["status"])).not.toContain("WHY");
});

test("files that were never committed strand a task, and stay", async () => {
  const forum = await asked();
  await implement(forum, "j1", "echo half >draft.txt");
  await forum.turn();
  forum.pull.state = "closed";
  await forum.reconcile();
  expect(forum.task()).toMatchObject({
    state: "stranded",
    why: expect.stringMatching(/was closed, and s01 has .*uncommitted/),
  });
  expect(await reclaimPass(forum.store)).toMatchObject([{ removed: false }]);
  expect(existsSync(join(sessionsOf(forum.repo)[0].worktree, "draft.txt"))).toBe(true);
});

test.each([
  ["merged", undefined],
  ["dismissed", "pull request 1 was closed"],
  ["superseded", "pull request 1 was closed, and pull request 2 has its commits"],
  ["superseded", "pull request 1 was closed, and the task t2 has its commits"],
])("with all its work pushed, a task is %s: %s", async (state, why) => {
  const forum = await asked();
  const tip = await implement(forum, "j1");
  await forum.turn();
  // A rewritten head has none of the task's commits, and still nothing is left behind.
  if (state === "merged") forum.hosted.git(["branch", "-f", "a", "main"]);
  if (why?.includes("request 2")) forum.hosted.openPull("a");
  if (why?.includes("t2")) await implement(forum, forum.queue(tip));
  Object.assign(forum.pull, { state: "closed", merged_at: state === "merged" ? forum.hosted.now() : null });
  await forum.reconcile();
  expect([forum.task().state, forum.task().why, listLocks(forum.store)]).toEqual([state, why, []]);
});

test("a task that is dismissed before the daemon has pushed it opens no pull request", async () => {
  const forum = await setUp();
  await implement(forum, forum.queue());
  dismissTask(forum.store, forum.repo, "t1");
  await forum.turn();
  expect([forum.hosted.pulls, forum.hosted.git(["branch", "--list", "omh/*"])]).toEqual([[], ""]);
});

test("a task with nowhere to go on ends after a quiet day, and not before", async () => {
  const forum = await setUp();
  const { world, store, task } = forum;
  const tips = [];
  for (let count = 0; count < 3; count++) tips.push(await implement(forum, forum.queue()));
  for (const id of ["s01", "s02", "s03"]) await world.ok([id, "rm"]);
  world.git(["merge", "-q", "omh/s01"]);
  world.git(["branch", "-D", "omh/s01", "omh/s02"]);
  const ids = ["t1", "t2", "t3"];
  const states = () => endLostTasks(store).then(() => ids.map((id) => task(id).state));
  expect(await states()).toEqual(Array(3).fill("implementing"));

  for (const id of ids) patchTask(store, id, { updated_at: Date.now() - 25 * 3_600_000 });
  expect(await states()).toEqual(["merged", "stranded", "implementing"]);
  expect(task("t2").why).toContain(tips[1]);
  renameSync(world.repo, `${world.repo}-away`);
  expect(await states()).toEqual(["merged", "stranded", "stranded"]);
});
