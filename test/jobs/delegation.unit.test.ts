import { expect, test } from "vitest";
import { cancelJob, retryJob } from "../../src/jobs/control.ts";
import { killTree, resumeJob } from "../../src/jobs/delegation/resume.ts";
import { promptFor } from "../../src/jobs/prompts.ts";
import { expire } from "../../src/jobs/scheduler/expiry.ts";
import { listJobs, requireJob } from "../../src/jobs/store/jobs.ts";
import { findTask } from "../../src/jobs/store/tasks.ts";
import { refusal } from "../support/refusals.ts";
import { newDesk } from "./desk.ts";
import { patchJob } from "./stored.ts";

const HOUR = 3_600_000;
const delegation = (id: string, more: object = {}) => ({
  id,
  agent: "ada",
  action: "ask",
  prompt: `Do ${id}`,
  ...more,
});

/** j1 delegates a (j2), b (j3) and c (j4), which depends on a. Both a and b are running. */
async function delegated(failure_policy?: string) {
  const desk = await newDesk();
  desk.queue({ action: "implement" });
  desk.claim();
  desk.succeed("j1", {
    delegations: [delegation("c", { deps: ["a"] }), delegation("a", { failure_policy }), delegation("b")],
  });
  expect(desk.claim()).toEqual(["j2", "j3"]);
  return { ...desk, task: () => findTask(desk.store, desk.repo, "t1")?.state };
}

test("a delegated job waits for its deps, and the coordinator gets one continuation with every result", async () => {
  const { job, succeed, claim, store } = await delegated();
  expect(job("j4")).toMatchObject({
    why_stuck: "waiting for j2 to succeed",
    parent_job_id: "j1",
    root_job_id: "j1",
  });
  succeed("j2");
  succeed("j3");
  expect(claim()).toEqual(["j4"]);
  succeed("j4");
  expect(job("j5")).toMatchObject({
    continues: "j1",
    workspace: "j1",
    prompt: expect.stringMatching(/j2 done.*j3 done.*j4 done/s),
  });
  expect(claim()).toEqual(["j5"]);
  succeed("j5");
  expect(listJobs(store).map(({ state }) => state)).toEqual(new Array(5).fill("succeeded"));
});

test("block_parent blocks the coordinator until the delegated job is retried", async () => {
  const { job, fail, succeed, claim, store, task } = await delegated();
  fail("j2");
  succeed("j3");
  expect([job("j1").state, task(), claim()]).toEqual(["blocked", "blocked", []]);
  retryJob(store, "j2");
  expect([job("j1").state, task(), claim()]).toEqual(["succeeded", "implementing", ["j2"]]);
});

test.for(["continue", "escalate"])("%s skips the dependents and tells the coordinator", async (policy) => {
  const { job, fail, succeed, store } = await delegated(policy);
  fail("j2");
  expect(job("j4")).toMatchObject({ state: "cancelled", fault: { code: "delegation_skipped" } });
  succeed("j3");
  expect(job("j5").prompt).toContain("it broke");
  expect(job("j5").prompt.includes("a failed. Decide")).toBe(policy === "escalate");
  expect(refusal("wrong_state", () => retryJob(store, "j2"))).toContain("gone on without it");
});

async function paused() {
  const desk = await delegated("escalate_human");
  desk.fail("j2");
  expect(desk.job("j1")).toMatchObject({
    state: "blocked",
    why_stuck: expect.stringMatching(/^blocked: awaiting human/),
  });
  expect([desk.task(), desk.claim()]).toEqual(["awaiting_human", []]);
  return desk;
}

test("a paused tree tells a person once, and refuses the wrong verb or job", async () => {
  const { store, succeed, kinds, job } = await paused();
  succeed("j3");
  expect(kinds("j1").filter((kind) => kind === "job.needs_attention")).toHaveLength(1);
  expect(refusal("usage", () => resumeJob(store, "j1", "answer", "a: b"))).toContain(
    "takes retry, continue, abort",
  );
  expect(refusal("wrong_state", () => resumeJob(store, "j2", "retry"))).toContain("paused at j1");
  expect(refusal("wrong_state", () => retryJob(store, "j1"))).toContain("omh job resume j1");
  expect(job("j1").state).toBe("blocked");
});

test("resume retry reruns that delegated job with the text, and a second failure pauses again", async () => {
  const { store, claim, fail, job, task } = await paused();
  resumeJob(store, "j1", "retry", "use v2");
  expect([claim(), task()]).toEqual([["j2"], "implementing"]);
  expect(promptFor(requireJob(store, "j2"), [])).toMatch(/it broke.*use v2/s);
  fail("j2");
  expect(job("j1").pause?.legs).toEqual(["j2"]);
});

test("resume continue goes on without the delegated job and its dependents", async () => {
  const { store, succeed, job } = await paused();
  resumeJob(store, "j1", "continue");
  expect([job("j3").state, job("j4").state]).toEqual(["running", "cancelled"]);
  succeed("j3");
  expect(job("j5")).toMatchObject({ continues: "j1", state: "queued" });
  expect(job("j5").final).toBeUndefined();
});

test.for(["abort", "kill", "escalation_ttl"])(
  "%s stops the delegated jobs and leaves one last turn",
  async (how) => {
    const { store, job, claim, task } = await paused();
    expire(store);
    expect(job("j1").state).toBe("blocked");
    if (how === "abort") resumeJob(store, "j1", "ABORT");
    else if (how === "kill") killTree(store, "j1");
    else patchJob(store, "j1", { pause: { ...job("j1").pause!, since: Date.now() - 25 * HOUR } });
    expire(store);
    expect([job("j3").state, job("j4").state, claim(), task()]).toEqual([
      "cancelled",
      "cancelled",
      ["j5"],
      "implementing",
    ]);
    expect(promptFor(requireJob(store, "j5"), [])).toMatch(/last turn.*cannot delegate/s);
  },
);

test("questions take only answer, and need all of their answers", async () => {
  const { store, queue, claim, succeed, job } = await newDesk();
  queue();
  claim();
  succeed("j1", {
    human_questions: [
      { id: "db", prompt: "Which?", choices: ["pg", "my"] },
      { id: "port", prompt: "Where?" },
    ],
  });
  expect(job("j1").why_stuck).toContain("db: Which? (pg, my)");
  expect(refusal("usage", () => resumeJob(store, "j1", "continue"))).toContain("takes answer");
  expect(refusal("usage", () => resumeJob(store, "j1", "answer", "db: pg"))).toContain("an answer to port");
  resumeJob(store, "j1", "answer", "DB: pg\r\nport: 5432");
  expect(job("j2").prompt).toContain("db (Which?): pg\nport (Where?): 5432");
});

test("one unroutable entry starts none, and a throwaway worker has no more rights than its coordinator", async () => {
  const { queue, claim, succeed, job, kinds, store } = await newDesk({}, { ada: { policy: "auto" } });
  queue();
  claim();
  const throwaway = { agent: null, ephemeral: { runtime: "codex" } };
  succeed("j1", {
    delegations: [
      delegation("a"),
      delegation("b", { agent: "nobody" }),
      delegation("c", { ...throwaway, action: "implement" }),
    ],
  });
  expect(kinds("j1")).toContain("delegation_preflight_failed");
  expect(listJobs(store)).toHaveLength(2);
  expect(job("j2").prompt).toMatch(/b: there is no agent called nobody\nc: ada cannot implement/);
  claim();
  succeed("j2", { delegations: [delegation("c", throwaway)] });
  expect(job("j3")).toMatchObject({ runtime: "codex", seat: true, resumes: false });
  expect(promptFor(requireJob(store, "j3"), [])).toContain("cannot delegate");
});

test("each limit forces a final continuation", async () => {
  const { queue, claim, succeed, job, store } = await newDesk();
  const finalsOf = (root: string) => listJobs(store, { root }).flatMap(({ final }) => final ?? []);
  const drive = (root: string, delegations: object[]) => {
    for (let ids = claim(); ids.length > 0 && finalsOf(root).length === 0; ids = claim())
      for (const id of ids)
        succeed(id, job(id).depth === 0 || delegations.length === 1 ? { delegations } : {});
    const finals = finalsOf(root);
    cancelJob(store, listJobs(store, { root }).findLast((one) => one.depth === 0)!.id);
    return finals;
  };
  const wide = (count: number) => Array.from({ length: count }, (_, index) => delegation(`l${index}`));
  expect(drive(queue(), wide(17))).toEqual(["a job may delegate only 16 jobs at once"]);
  expect(drive(queue(), wide(16))).toEqual(["a tree may have only 64 jobs"]);
  expect(drive(queue(), wide(1))).toEqual(["delegations may be only 8 deep"]);

  const old = queue();
  claim();
  succeed(old, { delegations: wide(2) });
  patchJob(store, old, { started_at: Date.now() - 3 * HOUR, paused_ms: 2 * HOUR });
  expire(store);
  expect(finalsOf(old)).toEqual([]);
  patchJob(store, old, { paused_ms: 0 });
  expire(store);
  expect(finalsOf(old)).toEqual(["a tree may run for only 2 hours"]);
});

test("a delegated job that delegates settles only with its last continuation, and cancelling takes all below", async () => {
  const { succeed, claim, job, store } = await delegated();
  succeed("j2", { delegations: [delegation("inner")] });
  expect(claim()).toEqual(["j5"]);
  succeed("j5");
  expect(claim()).toEqual(["j6"]);
  cancelJob(store, "j1");
  expect(["j1", "j3", "j4", "j6"].map((id) => job(id).state)).toEqual(new Array(4).fill("cancelled"));
  expect(claim()).toEqual([]);
});
