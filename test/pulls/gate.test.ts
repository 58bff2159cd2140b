import { expect, test, vi } from "vitest";
import { mergePull, readPull } from "../../src/github/pulls.ts";
import { enqueue } from "../../src/jobs/enqueue.ts";
import { listLocks, takeLock } from "../../src/jobs/store/locks.ts";
import { reconcilePulls } from "../../src/pulls/reconcile.ts";
import { newForum, openAsAgent } from "./forum.ts";

const AUTO = "[merge_gate]\nauto_merge = true\n";
const UNJUDGED = "pending: omh merge gate has not cleared this head";
const CLEARED = "success: omh merge gate has cleared this head";

/** A pull request that the gate would merge: an agent's, or with `fields` a person's from the branch `a`. */
async function approved(fields?: object) {
  const forum = await newForum();
  const pull = fields ? forum.hosted.openPull("a", { ...fields }) : await openAsAgent(forum);
  forum.hosted.passChecks(pull.sha);
  await forum.review(pull.number, "rex", "approved");
  const merge = async (by?: string) => (await forum.write(pull.number, "/omh merge", by)).replies.at(-1);
  const queueJob = () => {
    const about = { number: pull.number, head: pull.sha, fork: false };
    return enqueue(forum.store, {
      action: "ask",
      agent: "ada",
      repo: forum.repo,
      prompt: "Why?",
      pull: about,
    });
  };
  return { ...forum, pull, merge, queueJob, trunk: forum.hosted.tip("main") };
}

type Setting = Awaited<ReturnType<typeof approved>>;

const behind = ({ hosted }: Setting) => hosted.push("main", "other.txt", "newer\n");
const run = (status: string, conclusion: string | null) => (s: Setting) =>
  s.hosted.checkRuns.push({ head_sha: s.pull.sha, name: "lint", status, conclusion });
const person = (author: string, state: string) => (s: Setting) =>
  s.hosted.reviews.push({ pull: s.pull.number, author, state, commit_id: s.pull.sha });
const newHead = ({ hosted, pull }: Setting) =>
  hosted.passChecks(hosted.push(pull.branch, "late.txt", "unreviewed\n"));
const failing = (path: RegExp, status: number) => (s: Setting) => {
  s.hub.intercept = (request) => (path.test(request) ? { status } : undefined);
};

const asWriter = (s: Setting) => (s.hosted.roles["omh-bot"] = "write");
const fineGrained = (s: Setting) => (s.hosted.isTokenFineGrained = true);
const protect = (contexts: string[], approvals?: number) => (s: Setting) =>
  (s.hosted.protection = { strict: false, contexts, approvals });
/** A run of a workflow whose one job is called build. */
const workflow = (name: string, conclusion: string | null, event?: string) => (s: Setting) =>
  s.hosted.runWorkflow(s.pull.sha, name, conclusion, { build: conclusion }, event);
const BLOCKED = /failure: GitHub blocks it, since a rule of main/;

const NEVER: [string, RegExp, ...((setting: Setting) => unknown)[]][] = [
  ["a head pushed after its approval", /failure: the approval is for \w{7}, and the head is now/, newHead],
  ["a job in flight", /pending: job j3 is in flight/, (s) => s.queueJob()],
  [
    "an implementer's own approval",
    /failure: only its implementer, ada,/,
    newHead,
    (s) => s.review(s.pull.number, "ada", "approved"),
  ],
  [
    "another agent's objection to an earlier head",
    /failure: roy has requested changes/,
    (s) => s.review(s.pull.number, "roy", "changes_requested"),
    newHead,
    (s) => s.review(s.pull.number, "rex", "approved"),
  ],
  [
    "a person's objection",
    /failure: maya has requested/,
    person("maya", "CHANGES_REQUESTED"),
    person("maya", "COMMENTED"),
  ],
  ["a stranger's approval", /failure: the approval is for/, newHead, person("stranger", "APPROVED")],
  ["a failing check", /failure: the check lint did not pass/, run("completed", "cancelled")],
  ["a running check", /pending: the check lint has not finished/, run("in_progress", null)],
  [
    "a failing status on the second page",
    /failure: the check ci did not pass/,
    ({ hosted, pull: { sha } }) => {
      hosted.statuses.push({ sha, context: "ci", state: "error" });
      for (let n = 0; n < 100; n++) hosted.statuses.push({ sha, context: `ok-${n}`, state: "success" });
    },
  ],
  [
    "checks that cannot be read",
    /failure: the checks cannot be read/,
    fineGrained,
    failing(/actions.runs/, 403),
  ],
  ["a required review that an admin could bypass", BLOCKED, protect([], 1)],
  ["a required review beside a required gate", BLOCKED, protect(["omh/merge-gate"], 1)],
  ["a required review under protection that cannot be read", BLOCKED, protect([], 1), asWriter],
  ["a head behind unknown protection", /failure: .*protection cannot be read/, behind, asWriter],
  [
    "a failed run after a good one",
    /failure: the check build did/,
    workflow("CI", "success"),
    workflow("CI", "failure"),
  ],
  [
    "a failed run before a skipped one",
    /failure: the check build did/,
    workflow("CI", "failure"),
    workflow("CI", "skipped"),
  ],
  [
    "a failed job with a namesake in another workflow",
    /failure: the check build did/,
    workflow("CI", "failure"),
    workflow("Docs", "success"),
  ],
  [
    "a failed job whose workflow cannot be told",
    /failure: the check build did/,
    workflow("CI", "failure"),
    workflow("Docs", "success"),
    failing(/actions.runs/, 403),
  ],
  [
    "a run that failed for another event",
    /failure: the check build did/,
    workflow("CI", "failure"),
    workflow("CI", "success", "push"),
  ],
  [
    "a workflow with no job yet",
    /pending: the check CI has not/,
    (s) => s.hosted.runWorkflow(s.pull.sha, "CI", null, {}),
  ],
  [
    "a failed job, read with a fine-grained token",
    /failure: the check build did/,
    fineGrained,
    workflow("CI", "failure"),
  ],
  [
    "another app's failure, which that token cannot see",
    /failure: a check that omh's token cannot read/,
    fineGrained,
    workflow("CI", "success"),
    run("completed", "failure"),
  ],
  [
    "a required check that such a token cannot see",
    BLOCKED,
    fineGrained,
    workflow("CI", "success"),
    protect(["e2e"]),
  ],
  [
    "no merge method that both allow",
    /failure: main allows no merge method/,
    (s) => (s.hosted.mergeMethods = ["merge"]),
    (s) => s.hosted.rules.push({ type: "required_linear_history" }),
  ],
  ["a required check that has not begun", /pending: the check e2e has not/, protect(["e2e"])],
  ["a head too new for checks", /pending: no check has reported yet/, (s) => s.hosted.checkRuns.pop()],
  ["a head behind unknown rules", /failure: .*protection cannot be read/, behind, failing(/rules/, 403)],
  [
    "a head behind a strict base",
    /failure: .*up-to-date head/,
    behind,
    (s) => (s.hosted.protection = { strict: true, contexts: [] }),
  ],
  ["a conflict", /failure: it conflicts with main/, (s) => s.hosted.push("main", "fix.txt", "other\n")],
  ["unknown mergeability", /pending: GitHub is still working/, (s) => (s.pull.mergeable = null)],
  [
    "a merge queue",
    /failure: main requires a merge queue/,
    (s) => s.hosted.rules.push({ type: "merge_queue" }),
  ],
  ["a draft", /failure: the pull request is a draft/, (s) => (s.pull.draft = true)],
  ["a merge that GitHub rejects", /failure: GitHub refused the merge/, failing(/^PUT/, 405)],
];

test.each(NEVER)("never merged, by itself or on request: %s", async (_, status, ...steps) => {
  const setting = await approved();
  const { hosted, pull } = setting;
  for (const step of steps) await step(setting);
  const [trunk, head] = [hosted.tip("main"), hosted.tip(pull.branch)];
  setting.settings(AUTO);
  await setting.reconcile();
  const reply = await setting.merge("olive");
  const shown = hosted.gateStatuses(pull.sha).at(-1) ?? "";
  expect(shown).toMatch(status);
  expect(reply).toMatch(new RegExp(`^Not merged: ${shown.replace(/^\w+: /, "")}\\. \\w`));
  expect([pull.state, hosted.tip("main"), hosted.tip(pull.branch)]).toEqual(["open", trunk, head]);
  expect(hosted.replies(pull.number).join()).not.toContain("Merged");
});

const freePlan = (s: Setting) => (s.hosted.protection = "free plan");

test.each<[string, ...((setting: Setting) => unknown)[]]>([
  ["a cancelled run that a later one replaced", workflow("CI", "cancelled"), workflow("CI", "success")],
  [
    "a replaced run's job that the later one lacks",
    (s) => s.hosted.runWorkflow(s.pull.sha, "CI", "failure", { old: "failure" }),
    workflow("CI", "success"),
  ],
  [
    "an earlier run that was run again",
    workflow("CI", "success"),
    workflow("CI", "cancelled"),
    (s) => (s.hosted.workflowRuns[0].run_started_at = "2100-01-01T00:00:00Z"),
  ],
  ["another app's failure that it replaced", run("completed", "failure"), run("completed", "success")],
  [
    "a fine-grained token",
    fineGrained,
    protect(["build", "test"]),
    workflow("CI", "failure"),
    workflow("CI", "success"),
  ],
  ["a head behind its base on the Free plan", freePlan, behind],
  ["the same, with a writer's token", freePlan, behind, asWriter],
  ["a required review that was given", protect([], 1), person("maya", "APPROVED")],
  ["a required gate that GitHub is slow to notice", protect(["omh/merge-gate"]), (s) => (s.pull.lag = 3)],
])("merged on request: %s", async (_, ...steps) => {
  const setting = await approved({});
  for (const step of steps) await step(setting);
  expect(await setting.merge()).toMatch(/^Merged/);
  expect(setting.hosted.git(["show", "main:a.txt"])).toBe("one\ntwo\nthree");
});

test("GitHub would let an admin's token merge past a required review, and not a writer's", async () => {
  const setting = await approved({});
  const { watch, hosted, pull } = setting;
  protect([], 1)(setting);
  const merge = async () =>
    mergePull(watch.github, hosted.slug, await readPull(watch.github, hosted.slug, 1), "squash");
  asWriter(setting);
  await expect(merge()).rejects.toThrow("405");
  hosted.roles["omh-bot"] = "admin";
  await merge();
  expect(pull.state).toBe("closed");
});

test("a blocked pull request is left alone until it changes, and merges by itself once a person approves", async () => {
  const setting = await approved();
  const { watch, hosted, pull } = setting;
  protect(["omh/merge-gate"], 1)(setting);
  setting.settings(AUTO);
  const schedule = new Map();
  for (let look = 0; look < 3; look++) await reconcilePulls(watch, schedule);
  expect(hosted.gateStatuses(pull.sha)).toEqual([CLEARED, expect.stringMatching(BLOCKED)]);
  person("maya", "APPROVED")(setting);
  await reconcilePulls(watch, schedule);
  expect(setting.taskState(pull.number)).toBe("merged");
});

const ONLY_REBASE = {
  type: "pull_request",
  parameters: {
    allowed_merge_methods: ["rebase"],
    dismiss_stale_reviews_on_push: false,
    require_code_owner_review: false,
    require_last_push_approval: false,
    required_approving_review_count: 0,
    required_review_thread_resolution: false,
  },
};

test.each([
  [
    "the repository forbids squashing",
    { mergeMethods: ["merge", "rebase"] },
    "auto",
    "Merge pull request #1",
  ],
  ["a rule allows one", { rules: [ONLY_REBASE] }, "auto", "Write a.txt"],
  ["the user has chosen", {}, "merge", "Merge pull request #1"],
])("another merge method is used where %s", async (_, repository, method, subject) => {
  const { hosted, merge, settings } = await approved({});
  Object.assign(hosted, repository);
  settings(`[merge_gate]\nmerge_method = "${method}"`);
  expect(await merge()).toMatch(/^Merged/);
  expect(hosted.git(["log", "-1", "--format=%s", "main"])).toBe(subject);
});

test("a chosen merge method is never exchanged for another", async () => {
  const { hosted, merge, settings } = await approved({});
  hosted.mergeMethods = ["rebase"];
  settings('[merge_gate]\nmerge_method = "squash"');
  expect(await merge()).toMatch(/does not allow the merge method squash.*merge_gate.merge_method rebase/);
});

test.each([
  ["a push", /^PUT/, newHead, /failure: the head changed/],
  [
    "another base",
    /^POST .*statuses/,
    (s: Setting) => (s.pull.base = s.pull.branch),
    /failure: the base changed/,
  ],
  ["a job", /^POST .*statuses/, (s: Setting) => s.queueJob(), /pending: job j3/],
])(
  "%s between the gate's check and its merge stops it, and replaces the success",
  async (_, moment, act, status) => {
    const setting = await approved();
    const { hub, hosted, pull, trunk } = setting;
    const reviewed = pull.sha;
    hub.intercept = (request) => {
      if (!moment.test(request)) return undefined;
      hub.intercept = () => undefined;
      act(setting);
    };
    expect(await setting.merge()).toMatch(/^Not merged/);
    expect(hosted.gateStatuses(reviewed)).toEqual([CLEARED, expect.stringMatching(status)]);
    expect(hosted.tip("main")).toBe(trunk);
  },
);

test("by default nothing is posted or merged until somebody asks", async () => {
  const { hosted, pull, reconcile, merge, trunk, taskState, store, repo, hub } = await approved({});
  takeLock(store, { repo: repo.key, kind: "branch", name: "omh/s01", owner: "t1" });
  hosted.protection = { strict: true, contexts: ["omh/merge-gate"] };
  hosted.checkRuns.push({ head_sha: pull.sha, name: "docs", status: "completed", conclusion: "skipped" });
  await reconcile();
  expect([hosted.statuses, taskState(pull.number)]).toEqual([[], "ready_to_merge"]);

  hub.intercept = (request) => (request.startsWith("PUT") ? { status: 502, after: true } : undefined);
  expect(await merge()).toMatch(/^Merged/);
  expect(hosted.git(["log", "-1", "--format=%P %s", "main"])).toBe(`${trunk} A change (#1)`);
  expect(hosted.git(["show", "main:a.txt"])).toBe("one\ntwo\nthree");
  expect([taskState(pull.number), listLocks(store)]).toEqual(["merged", []]);
  expect(hosted.gateStatuses(pull.sha)).toEqual([CLEARED]);
});

test("auto_merge waits for a job without an error, then merges a head that may be behind", async () => {
  const setting = await approved();
  const { hosted, pull, reconcile, taskState } = setting;
  setting.settings(AUTO);
  behind(setting);
  hosted.openPull("stacked", { base: pull.branch });
  const { id } = setting.queueJob();
  await reconcile();
  await reconcile();
  expect([taskState(pull.number), setting.logged.slice(1)]).toEqual(["ready_to_merge", []]);
  setting.finish(id, "approved");
  await reconcile();
  expect(hosted.gateStatuses(pull.sha)).toEqual([expect.stringContaining("in flight"), CLEARED]);
  expect([taskState(pull.number), hosted.tip(pull.branch)]).toEqual(["merged", pull.sha]);
});

test("an automatic merge is commented on once, though GitHub's answers are lost", async () => {
  const { hub, hosted, pull, reconcile, settings } = await approved();
  settings(AUTO);
  const mishaps = [{ status: 502 }, { status: 502, after: true }];
  hub.intercept = (request) => (request.startsWith("PUT") ? mishaps.shift() : undefined);
  for (let tries = 0; tries < 2; tries++) await expect(reconcile()).rejects.toThrow("502");
  await reconcile();
  await reconcile();
  expect(hosted.replies(pull.number).slice(2)).toEqual([
    expect.stringMatching(new RegExp(`^Merged \`${pull.sha.slice(0, 7)}\` into main\\..*auto_merge`)),
  ]);
  expect(hosted.tip(pull.branch)).toBeUndefined();
});

test.each([
  ["a writer's", "will"],
  ["the token's owner's", "omh-bot"],
])("%s own pull request is not merged unasked, though an agent has worked on it", async (_, author) => {
  const setting = await approved({ author });
  const { hosted, store, repo, pull, trunk } = setting;
  setting.settings(AUTO);
  setting.finish(
    enqueue(store, { action: "implement", agent: "ada", repo, prompt: "More", task: "t1" }).id,
    "skipped",
  );
  await setting.review(pull.number, "rex", "approved");
  await setting.reconcile();
  expect([setting.taskState(1), hosted.tip("main"), hosted.tip("a")]).toEqual([
    "awaiting_human_merge",
    trunk,
    pull.sha,
  ]);
  expect(await setting.merge()).toMatch(/^Merged/);
  expect(hosted.tip("a")).toBe(pull.sha);
});

test("a merge on request deletes the branch that omh made, and not a person's of a like name", async () => {
  const { hosted, pull, merge, review, write } = await approved();
  expect(await merge()).toMatch(/^Merged/);
  const own = hosted.openPull("omh/s02");
  hosted.passChecks(own.sha);
  await review(own.number, "rex", "approved");
  expect((await write(own.number, "/omh merge")).replies.at(-1)).toMatch(/^Merged/);
  expect([hosted.tip(pull.branch), hosted.tip(own.branch)]).toEqual([undefined, own.sha]);
});

test("with no checks it waits a minute, or ten with workflows, and require_external_ci then refuses", async () => {
  const { hosted, store, merge, settings } = await approved();
  hosted.checkRuns.pop();
  const age = (ms: number) => store.run("UPDATE heads SET seen = ?", Date.now() - ms);
  age(61_000);
  hosted.workflows.push("CI");
  expect(await merge()).toMatch(/10 minutes/);
  age(601_000);
  settings("[merge_gate]\nrequire_external_ci = true");
  expect(await merge()).toMatch(/no check has judged/);
  settings("");
  age(61_000);
  hosted.workflows.pop();
  expect(await merge()).toMatch(/^Merged/);
});

test("/omh merge overrides neither merge_rule nor the switch that disables the gate", async () => {
  const { merge, settings, reconcile, taskState } = await approved();
  vi.stubEnv("OMH_DISABLE_NATIVE_MERGE_GATE", "1");
  expect(await merge("olive")).toMatch(/^Not merged.*OMH_DISABLE/);
  vi.stubEnv("OMH_DISABLE_NATIVE_MERGE_GATE", undefined);
  settings(`${AUTO}merge_rule = "none"`);
  expect(await merge("olive")).toMatch(/merge_rule is none/);
  settings(`${AUTO}merge_rule = "owner"`);
  await reconcile();
  expect(taskState(1)).toBe("awaiting_human_merge");
  expect(await merge("maya")).toMatch(/only an admin/);
  expect(await merge("olive")).toMatch(/^Merged/);
});

test("a fork is merged only when a person asks", async () => {
  const { hosted, merge, settings, reconcile, taskState, trunk } = await approved({ fork: true });
  hosted.git(["update-ref", "refs/heads/a", "forks/a"]);
  settings(AUTO);
  await reconcile();
  expect([taskState(1), hosted.tip("main")]).toEqual(["awaiting_human_merge", trunk]);
  expect(await merge()).toMatch(/^Merged/);
  expect(hosted.tip("a")).toBeDefined();
});

test("a writer's own review on GitHub is an approval", async () => {
  const setting = await approved();
  newHead(setting);
  person("stranger", "CHANGES_REQUESTED")(setting);
  person("maya", "APPROVED")(setting);
  expect(await setting.merge()).toMatch(/^Merged/);
});

test("an unjudged head is marked, and the marker is withdrawn without ever passing a required check", async () => {
  const { hosted, write, settings, reconcile, taskState } = await newForum();
  const pull = hosted.openPull("a");
  await write(pull.number, "@rex review");
  const shownWith = async (toml: string) => {
    settings(toml);
    await reconcile();
    await reconcile();
    return hosted.gateStatuses(pull.sha).at(-1);
  };
  const NOT_APPLIED = "omh merge gate is not applied to this head";
  expect(await shownWith(AUTO)).toBe(UNJUDGED);
  expect(await shownWith("")).toBe(`success: ${NOT_APPLIED}`);
  hosted.protection = { strict: false, contexts: ["omh/merge-gate"] };
  for (const role of ["admin", "write"]) {
    hosted.roles["omh-bot"] = role;
    expect(await shownWith(AUTO)).toBe(UNJUDGED);
    expect(await shownWith("")).toBe(`pending: ${NOT_APPLIED}`);
  }
  expect(hosted.statuses).toHaveLength(6);

  await shownWith(AUTO);
  pull.state = "closed";
  expect(await shownWith(AUTO)).toBe(`pending: ${NOT_APPLIED}`);
  expect([taskState(pull.number), hosted.tip("a")]).toEqual(["dismissed", pull.sha]);
});

test("a verdict is not withdrawn", async () => {
  const setting = await approved();
  run("completed", "failure")(setting);
  await setting.merge();
  await setting.reconcile();
  expect(setting.hosted.gateStatuses(setting.pull.sha)).toEqual(["failure: the check lint did not pass"]);
});
