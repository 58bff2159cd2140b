import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Attempt } from "../../src/jobs/attempt/attempt.ts";
import { chooseCheckout } from "../../src/jobs/attempt/checkout.ts";
import { endAttempt } from "../../src/jobs/attempt/end.ts";
import { launchRequestFor } from "../../src/jobs/attempt/request.ts";
import { retryJob } from "../../src/jobs/control.ts";
import { enqueue, type JobRequest } from "../../src/jobs/enqueue.ts";
import { endingOf } from "../../src/jobs/faults.ts";
import { detailsOf } from "../../src/jobs/model/job.ts";
import { updateJob } from "../../src/jobs/store/jobs.ts";
import { firstSession } from "../support/harness-suite.ts";
import { Rig } from "../work/rig.ts";
import { breakRemote, type Forum, implement, newForum, openAsAgent } from "./forum.ts";

async function setUp() {
  const forum = await newForum();
  const { store, repo, world } = forum;
  return {
    ...forum,
    queue: (more: Partial<JobRequest> = {}) =>
      enqueue(store, { action: "implement", agent: "ada", repo, prompt: "Fix", ...more }).id,
    ask: async (pull: number) => (await forum.write(pull, "@ada implement more")).jobs[0].id,
    /** The session that a worker would take over, or what it would start a new one from. */
    async placeOf(id: string) {
      forum.start(id);
      const shift = new Attempt(store, forum.job(id));
      await chooseCheckout(shift);
      const { session, base } = await launchRequestFor(shift.job);
      return session ?? base;
    },
    commitLocally() {
      world.git(["commit", "-q", "--allow-empty", "-m", "Private"]);
      return world.git(["rev-parse", "HEAD"]);
    },
  };
}

test("an implement job starts from the remote's trunk as it is now, without the user's unpushed commits", async () => {
  const forum = await setUp();
  const { hosted, world } = forum;
  forum.commitLocally();
  const newest = hosted.push("main", "new.txt", "merged meanwhile\n");
  const id = forum.queue();
  expect([await forum.placeOf(id), world.git(["rev-parse", "origin/main"])]).toEqual(["origin/main", newest]);
  await implement(forum, id);
  await forum.turn();
  expect(hosted.git(["log", "--format=%s", hosted.pulls[0].sha])).toBe("Fix\nWrite new.txt\nStart");
});

test("so does a question from GitHub, but not one from a terminal, a chosen base or an unwatched checkout", async () => {
  const { hosted, store, write, queue, placeOf, commitLocally } = await setUp();
  const local = commitLocally();
  expect(await placeOf((await write(hosted.openIssue().number, "@ada ask why?")).jobs[0].id)).toBe(
    "origin/main",
  );
  expect(await placeOf(queue({ action: "ask" }))).toBeUndefined();
  expect(await placeOf(queue({ base: local }))).toBe(local);
  store.run("DELETE FROM repos");
  expect(await placeOf(queue())).toBeUndefined();
});

test("a trunk that cannot be fetched defers the job, which never starts from a stale one", async () => {
  const forum = await setUp();
  const id = forum.queue();
  await forum.placeOf(id);
  await breakRemote(forum);
  expect(await forum.placeOf(id).catch(endingOf)).toMatchObject({
    state: "queued",
    blocker: "network_outage",
  });
  forum.world.git(["remote", "set-url", "origin", `${forum.world.dir}/gone.git`]);
  expect(await forum.placeOf(id).catch(endingOf)).toMatchObject({ state: "blocked" });
});

test("work that began on unpushed commits is published only once they are", async () => {
  const forum = await setUp();
  const { hosted, store, world } = forum;
  const [head, id] = [forum.commitLocally(), forum.queue()];
  await implement(forum, id);
  updateJob(store, id, { head });
  await forum.turn();
  expect(detailsOf(forum.job(id)).fault?.message).toContain("commits of yours that origin/main lacks");
  expect(hosted.tryGit(["cat-file", "-t", head])).toBeUndefined();

  world.git(["push", "-q", "origin", "main"]);
  retryJob(store, id);
  forum.finish(id, "implemented");
  await forum.turn();
  expect(hosted.pulls).toHaveLength(1);
});

/** A pull request on which ada has pushed one commit from s01. */
async function pushedOnce() {
  const forum = await setUp();
  const pull = forum.hosted.openPull("a");
  const good = pull.sha;
  await implement(forum, await forum.ask(pull.number));
  await forum.turn();
  const forcePush = (commit: string) => forum.hosted.git(["branch", "-f", "a", commit]);
  return { ...forum, pull, good, forcePush };
}

test("the task's session is used again while the pull request is as it left it", async () => {
  const forum = await pushedOnce();
  expect(await forum.placeOf(await forum.ask(1))).toBe("s01");
});

test.each(["by comment", "before the force-push", "by task", "by task, with its session gone"])(
  "a commit that was force-pushed away stays away when the next job is asked for %s",
  async (way) => {
    const forum = await pushedOnce();
    const { hosted, good } = forum;
    const early = way.startsWith("before") && (await forum.ask(1));
    forum.forcePush(good);
    if (way.endsWith("gone")) await forum.world.ok(["s01", "rm"]);
    const id = early || (way === "by comment" ? await forum.ask(1) : forum.queue({ task: "t1" }));
    expect(await forum.placeOf(id)).toBe(good);
    hosted.follow(forum.pull);
    const tip = await implement(forum, id);
    await forum.turn();
    expect(hosted.git(["rev-list", `${good}..a`])).toBe(tip);
  },
);

/** Lands one more commit in s01, as a person who has joined the session would. */
async function commitByHand({ world }: Forum, name: string): Promise<string> {
  const rig = Object.assign(new Rig(world), { session: firstSession(world) });
  rig.agent(`echo ${name} >${name}.txt; save ${name}`);
  return (await rig.keep()).tip;
}

const PUSHES: [string, (forum: Forum, branch: string) => unknown][] = [
  ["omh", ({ world }, branch) => world.ok(["s01", "push", branch])],
  ["git", ({ world }, branch) => world.git(["push", "-q", "origin", `omh/s01:${branch}`])],
  [
    "omh, from a clone that keeps no reflog",
    ({ world }, branch) => {
      world.git(["config", "core.logAllRefUpdates", "false"]);
      rmSync(join(world.repo, ".git/logs"), { recursive: true });
      return world.ok(["s01", "push", branch]);
    },
  ],
];

test.each(PUSHES)("a commit that was pushed by hand with %s stays away too", async (_, push) => {
  const forum = await setUp();
  const { branch, sha: good } = await openAsAgent(forum);
  await commitByHand(forum, "bad");
  await push(forum, branch);
  forum.hosted.git(["branch", "-f", branch, good]);
  expect(await forum.placeOf(forum.queue({ task: "t1" }))).toBe(good);
});

test("a commit that was pushed by hand to another branch is still new to the pull request", async () => {
  const forum = await pushedOnce();
  await commitByHand(forum, "more");
  await forum.world.ok(["s01", "push", "backup"]);
  expect(await forum.placeOf(await forum.ask(1))).toBe("s01");
});

test("a commit is known to be removed though only its child was ever the head", async () => {
  const forum = await pushedOnce();
  const { hosted, world } = forum;
  const [good, id] = [hosted.tip("a"), await forum.ask(1)];
  await forum.placeOf(id);
  const bad = await commitByHand(forum, "bad");
  const child = world.git(["commit-tree", "-p", bad, "-m", "Child", `${bad}^{tree}`]);
  world.git(["push", "-q", "origin", `${child}:a`]);
  forum.forcePush(good!);
  forum.finish(id, "implemented", {}, { tip: await commitByHand(forum, "next"), session: "s01" });
  await forum.turn();
  expect(hosted.tip("a")).toBe(good);
  expect(hosted.replies(1).at(-1)).toContain(`${bad.slice(0, 7)} was taken off pull request 1`);
});

test("a removed commit does not come back under another id", async () => {
  const forum = await setUp();
  const { hosted, world } = forum;
  const good = hosted.openPull("a").sha;
  const bad = hosted.push("a", "secret.txt", "oops\n");
  const tip = await implement(forum, await forum.ask(1));
  const squashed = world.git(["commit-tree", "-p", good, "-m", "Both", `${tip}^{tree}`]);
  world.git(["update-ref", "refs/heads/omh/s01", squashed]);
  hosted.git(["branch", "-f", "a", good]);
  await forum.turn();
  expect(hosted.replies(1).at(-1)).toContain(`${bad.slice(0, 7)} was taken off pull request 1`);
});

test("an agent's own pull request is followed too, after a rewrite", async () => {
  const forum = await setUp();
  const { branch } = await openAsAgent(forum);
  forum.hosted.git(["branch", "-f", branch, "main"]);
  const rewritten = forum.hosted.push(branch, "better.txt", "better\n");
  const { number, sha: head } = forum.hosted.openPull("other");
  forum.finish(forum.queue({ action: "ask", task: "t1", pull: { number, head, fork: false } }), "approved");
  expect(await forum.placeOf(forum.queue({ task: "t1" }))).toBe(rewritten);
});

test("a force-push while a job runs blocks its push, and the job can start again from what is left", async () => {
  const forum = await setUp();
  const { hosted, store } = forum;
  const good = hosted.openPull("a").sha;
  const bad = hosted.push("a", "secret.txt", "oops\n");
  const id = await forum.ask(1);
  await implement(forum, id);
  hosted.git(["branch", "-f", "a", good]);
  await forum.turn();
  expect(hosted.tip("a")).toBe(good);
  expect(hosted.replies(1).at(-1)).toContain(`${bad.slice(0, 7)} was taken off pull request 1`);

  const next = await forum.ask(1);
  const ending = await forum.placeOf(next).then(() => undefined, endingOf);
  expect(ending).toMatchObject({ fault: { message: expect.stringContaining("wrong head") } });
  endAttempt(store, next, ending);
  await forum.world.ok(["s01", "rm"]);
  retryJob(store, id);
  expect(await forum.placeOf(id)).toBe(good);
});

test("a job that is tried again does not keep a start that has since been force-pushed away", async () => {
  const forum = await pushedOnce();
  await forum.world.ok(["s01", "rm"]);
  const id = forum.queue({ task: "t1" });
  expect(await forum.placeOf(id)).toBe(forum.hosted.tip("a"));
  forum.forcePush(forum.good);
  expect(await forum.placeOf(id)).toBe(forum.good);
});

test("the task of a fork's pull request cannot be implemented by its name", async () => {
  const forum = await setUp();
  await forum.review(forum.hosted.openPull("a", { fork: true }).number, "rex", "changes_requested");
  await expect(forum.placeOf(forum.queue({ task: "t1" }))).rejects.toThrow("comes from a fork");
});
