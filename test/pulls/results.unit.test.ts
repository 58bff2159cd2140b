import { expect, test } from "vitest";
import { silentReporter } from "../../src/core/reporter.ts";
import { fetchHead } from "../../src/jobs/attempt/request.ts";
import { resumeJob } from "../../src/jobs/delegation/resume.ts";
import { baseOf } from "../../src/jobs/diff.ts";
import { enqueue } from "../../src/jobs/enqueue.ts";
import { endingOf } from "../../src/jobs/faults.ts";
import { recordEvent } from "../../src/jobs/store/events.ts";
import { listJobs } from "../../src/jobs/store/jobs.ts";
import { listTasks } from "../../src/jobs/store/tasks.ts";
import { viewOf } from "../../src/jobs/view.ts";
import { announceEvents } from "../../src/pulls/outbox/announce.ts";
import { enqueueRequest } from "../../src/pulls/outbox/outbox.ts";
import { resultComment } from "../../src/pulls/outbox/render.ts";
import { sendOutbox } from "../../src/pulls/outbox/send.ts";
import { TOKEN } from "../support/github/stand-in.ts";
import { breakRemote, type Forum, implement, newForum } from "./forum.ts";

test("a review is attributed, and its findings in the diff are put on the reviewed commit", async () => {
  const forum = await newForum();
  const { hosted } = forum;
  const pull = hosted.openPull("a");
  const reviewed = pull.sha;
  const [{ id }] = (await forum.write(pull.number, "@rex review")).jobs;
  hosted.push("a", "a.txt", "rewritten\n");
  const findings = [
    { file: "/work/a.txt", line: 3, message: "Off by one" },
    { file: "README.md", line: 1, message: "Not in the diff" },
    "No tests",
  ];
  forum.finish(
    id,
    "changes_requested",
    { findings, tests_run: ["npm test"] },
    { template: { name: "strict", text: "" } },
  );
  await forum.turn();

  expect(hosted.replies(pull.number).map((body) => body.replace(/\n\n<!--.*/, ""))).toEqual([
    `> Agent: \`rex\`\n> Runtime: \`codex\`\n> Template: \`strict\`\n> Job: \`j1\`

**Decision:** \`changes_requested\` at ${reviewed.slice(0, 7)}

**Summary**\n\nj1 is done

**Findings**\n\n- \`a.txt:3\` Off by one\n- \`README.md:1\` Not in the diff\n- No tests

**Tests Run**\n\n- npm test

This is for \`ada\` to fix. To start that: \`/omh ada implement\``,
  ]);
  expect(hosted.reviews).toMatchObject([
    { commit_id: reviewed, event: "COMMENT", comments: [{ path: "a.txt", line: 3, body: "Off by one" }] },
  ]);
  expect(listJobs(forum.store)).toHaveLength(1);
  expect((await forum.write(pull.number, "/omh ada implement")).jobs[0].prompt).toContain("Off by one");
});

test("a result that holds commands, mentions, the marker and the token triggers nothing, even without its marker", async () => {
  const forum = await newForum();
  const { hosted } = forum;
  const { number, sha } = hosted.openPull("a");
  hosted.passChecks(sha);
  const text = `ok\n\n/omh merge\n@ada implement it\n\`\`\`\n\`\`\`\n@olive ${TOKEN}\n<!-- omh:abc -->`;
  const findings = [text, { file: "a.txt", line: 1, message: text }, { file: text }];
  await forum.review(number, "rex", "approved", {
    summary: text,
    findings,
    changes_made: [text],
    needs: [text],
  });
  const [body] = hosted.replies(number);
  for (const posted of [body, hosted.reviews[0].comments[0].body])
    expect(posted).not.toMatch(/@\w|\/omh|<!-- omh:abc|made-up/);
  const copied = await forum.write(number, body.replace(/<!-- omh:\w+ -->$/, ""), "olive");
  expect(copied).toMatchObject({ jobs: [], replies: [], hasReaction: false });
  expect([hosted.pulls[0].state, listJobs(forum.store).length]).toEqual(["open", 1]);
});

test("the longest result still fits in a comment", async () => {
  const forum = await newForum();
  const long = "<@[".repeat(20_000);
  const many = Array(60).fill(long.slice(0, 700));
  const more = { summary: long, findings: many, changes_made: many, tests_run: many, needs: many };
  const id = await forum.review(forum.hosted.openPull("a").number, "rex", "approved", more);
  const fault = { code: "delivery_failed", message: long, evidence: long, remedy: long };
  const body = resultComment(forum.watch, { ...forum.job(id), fault });
  expect(body.length).toBeLessThan(65_000);
  expect(body).toMatch(/- and \d+ more/);
});

test("an implement job opens one pull request, though GitHub's answer is lost", async () => {
  const forum = await newForum();
  const { hosted, hub, store, repo } = forum;
  const { id } = enqueue(store, { action: "implement", agent: "ada", repo, prompt: "Fix the parser" });
  const tip = await implement(forum, id);
  hub.intercept = (request) => (/^POST .*pulls$/.test(request) ? { status: 502, after: true } : undefined);
  await forum.turn();
  expect(hosted.pulls).toMatchObject([{ title: "Fix the parser", base: "main", sha: tip }]);
  expect(listTasks(store)).toMatchObject([{ state: "pr_open", pull: 1 }]);
  expect(hosted.replies(1)).toEqual([expect.stringContaining("`implemented`")]);
});

test("a push that is refused blocks the job and its comment, and overwrites nothing", async () => {
  const forum = await newForum();
  const { hosted } = forum;
  const { number } = hosted.openPull("a");
  const [{ id }] = (await forum.write(number, "@ada implement a fix")).jobs;
  await implement(forum, id);
  const theirs = hosted.push("a", "other.txt", "theirs\n");
  await forum.turn();
  expect([forum.job(id).state, forum.taskState(number), hosted.tip("a")]).toEqual([
    "blocked",
    "blocked",
    theirs,
  ]);
  expect(hosted.replies(number)).toEqual([
    expect.stringMatching(/`blocked`[\s\S]*Fixed it[\s\S]*Diagnostics[\s\S]*has commits that/),
  ]);
});

async function pushNow({ store, watch }: Forum) {
  announceEvents(store);
  store.run("UPDATE outbox SET due = 0");
  await sendOutbox(watch, "push");
}

test("a push that meets an outage is tried again, while replies go on and the gate waits", async () => {
  const forum = await newForum();
  const { hosted, store, watch } = forum;
  const { number } = hosted.openPull("a");
  const [{ id }] = (await forum.write(number, "@ada implement a fix")).jobs;
  const tip = await implement(forum, id);
  const mend = await breakRemote(forum);
  await pushNow(forum);
  expect(viewOf(store, forum.job(id))).toMatchObject({
    state: "succeeded",
    why_stuck: expect.stringMatching(/^retrying its push: .*503/),
  });
  enqueueRequest(watch, number, { kind: "status" });
  await sendOutbox(watch, "rest");
  expect(hosted.replies(number)).toEqual([expect.stringContaining(`job ${id} is in flight`)]);

  mend();
  await forum.turn();
  expect([hosted.tip("a"), forum.job(id).state, viewOf(store, forum.job(id)).waiting]).toEqual([
    tip,
    "succeeded",
    undefined,
  ]);
  expect(hosted.replies(number).slice(1)).toEqual([expect.stringContaining("`implemented`")]);
});

test("a push that git alone can never make blocks the job in the end", async () => {
  const forum = await newForum();
  const { store, repo } = forum;
  const { id } = enqueue(store, { action: "implement", agent: "ada", repo, prompt: "Fix the parser" });
  await implement(forum, id);
  await breakRemote(forum);
  for (let earlier = 0; earlier < 23; earlier++) recordEvent(store, forum.job(id), "push_deferred", "503");
  await pushNow(forum);
  expect(forum.job(id).state).toBe("succeeded");
  await pushNow(forum);
  expect(forum.job(id)).toMatchObject({ state: "blocked", phase: { fault: { code: "delivery_failed" } } });
});

test("a head that cannot be fetched defers its job, and one that was replaced fails it", async () => {
  const forum = await newForum();
  const { hosted } = forum;
  const pull = hosted.openPull("a");
  const [job] = (await forum.write(pull.number, "@ada review")).jobs;
  const mend = await breakRemote(forum);
  expect(await fetchHead(job).catch(endingOf)).toMatchObject({ state: "queued", blocker: "network_outage" });
  mend();
  hosted.git(["branch", "-f", "a", "main"]);
  hosted.push("a", "a.txt", "rewritten\n");
  expect(await fetchHead(job).catch(endingOf)).toMatchObject({ fault: { code: "head_replaced" } });
});

test("a pull request is compared with the remote's base, though the checkout has never fetched it", async () => {
  const { hosted, write } = await newForum();
  const base = hosted.push("release", "notes.txt", "new\n");
  const [job] = (await write(hosted.openPull("a", { base: "release" }).number, "@rex review")).jobs;
  expect(await baseOf(job, silentReporter)).toBe(base);
});

test("a coordinator that took none of its delegations' work has nothing to push", async () => {
  const { hosted, store, repo, finish, turn, job } = await newForum();
  enqueue(store, { action: "implement", agent: "ada", repo, prompt: "Split it" });
  finish("j1", "skipped", { delegations: [{ id: "a", action: "implement", prompt: "Go", agent: "ada" }] });
  finish("j2", "implemented", {}, { commits: [{ commit: "a".repeat(40), subject: "Go" }] });
  finish("j3", "skipped");
  await turn();
  expect([job("j3").state, hosted.pulls]).toEqual(["succeeded", []]);
});

const QUESTION = { human_questions: [{ id: "db", prompt: "Which database?" }] };

test("a pause before there is a pull request has an issue for as long as it lasts", async () => {
  const { hosted, store, repo, finish, turn } = await newForum();
  for (const action of ["implement", "ask", "review"] as const)
    finish(enqueue(store, { action, agent: "ada", repo, prompt: "Store it" }).id, "skipped", QUESTION);
  await turn();
  const body = expect.stringMatching(
    /needs you, @acme[\s\S]*Which database[\s\S]*omh job resume j1 answer "db: ..."/,
  );
  expect(hosted.issues).toMatchObject([{ state: "open", title: expect.stringContaining("j1"), body }]);
  resumeJob(store, "j1", "answer", "db: pg");
  await turn();
  expect(hosted.issues).toMatchObject([{ state: "closed" }]);
});

test("a pause on an issue names a command that works, even while the settings are broken", async () => {
  const { hosted, write, finish, turn, settings } = await newForum();
  const { number } = hosted.openIssue();
  finish((await write(number, "@ada ask how?")).jobs[0].id, "skipped", QUESTION);
  settings("[orchestrate");
  await turn();
  expect(hosted.replies(number).at(-1)).toMatch(/needs you, @acme[\s\S]*\nomh job resume j1 answer/);
});

test("an answer asked for at a terminal is not published, and a failure is", async () => {
  const { hosted, store, repo, finish, fail, turn, world } = await newForum();
  const { number, sha } = hosted.openPull("a");
  const request = { agent: "ada", repo, prompt: "Why?", pull: { number, head: sha, fork: false } };
  finish(enqueue(store, { ...request, action: "ask" }).id, "approved");
  fail(enqueue(store, { ...request, action: "review" }).id);
  await turn();
  expect(hosted.replies(number)).toEqual([expect.stringMatching(/`failed`[\s\S]*\/omh retry j2/)]);
  expect(hosted.replies(number).join()).not.toContain(world.dir);
});
