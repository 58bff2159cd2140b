import { expect, test } from "vitest";
import { endAttempt } from "../../src/jobs/attempt/end.ts";
import { cancelJob } from "../../src/jobs/control.ts";
import { resumeJob } from "../../src/jobs/delegation/resume.ts";
import { endingOf, JobFault } from "../../src/jobs/faults.ts";
import { newForum, openAsAgent } from "./forum.ts";

const AUTO = "[merge_gate]\nauto_merge = true\n";
const QUESTIONS = { human_questions: [{ id: "q", prompt: "Which?" }] };
const chain = (failure_policy?: string) => ({
  delegations: [
    { id: "a", agent: "ada", action: "ask", prompt: "Look", failure_policy },
    { id: "b", agent: "ada", action: "ask", prompt: "Then", deps: ["a"] },
  ],
});

/** An agent's pull request, approved and with passing checks. Its jobs so far are j1 and j2. */
async function approved() {
  const forum = await newForum();
  const pull = await openAsAgent(forum);
  forum.hosted.passChecks(pull.sha);
  await forum.review(pull.number, "rex", "approved");
  return {
    ...forum,
    pull,
    state: () => forum.taskState(pull.number),
    command: async (text: string) => (await forum.write(pull.number, text)).replies.at(-1),
  };
}

test("a question leaves its task ready to merge, whatever becomes of it", async () => {
  const { store, command, finish, fail, job, state } = await approved();
  await command("@ada ask why?");
  finish("j3", "skipped", QUESTIONS);
  expect([job("j3").state, state()]).toEqual(["blocked", "ready_to_merge"]);
  resumeJob(store, "j3", "answer", "q: this");
  expect(state()).toBe("ready_to_merge");
  finish("j4", "skipped", chain());
  fail("j5");
  expect([job("j4").state, state()]).toEqual(["blocked", "ready_to_merge"]);
  cancelJob(store, "j4");
  expect(state()).toBe("ready_to_merge");
});

test.for([
  ["off", "", "ready_to_merge"],
  ["on", AUTO, "merged"],
])("with auto_merge %s, a task is not ready while a check is red", async ([, toml, end]) => {
  const { hub, hosted, pull, settings, reconcile, command, state } = await approved();
  settings(toml);
  const check = { head_sha: pull.sha, name: "lint", status: "completed", conclusion: "failure" };
  hosted.checkRuns.push(check);
  await reconcile();
  expect(state()).toBe("checks_failed");
  expect(await command("/omh status")).toContain("`checks_failed`: the check lint did not pass");

  check.conclusion = "success";
  hub.intercept = (request) => (/check-runs|actions\/runs/.test(request) ? { status: 403 } : undefined);
  await reconcile();
  expect(state()).toBe("checks_failed");
  hub.intercept = () => undefined;
  await reconcile();
  expect(state()).toBe(end);
});

test.for([
  ["off", "", "success: omh merge gate is not applied to this head"],
  ["on", AUTO, "pending: omh merge gate has not cleared this head"],
])("with auto_merge %s, the gate's status stops blaming a job once it is blocked", async ([, toml, last]) => {
  const { store, hosted, pull, settings, start, reconcile, command } = await approved();
  settings(toml);
  await command("@ada implement more");
  start("j3");
  await command("/omh merge");
  await reconcile();
  expect(hosted.gateStatuses(pull.sha).at(-1)).toMatch(/^pending: job j3 is in flight/);
  endAttempt(store, "j3", endingOf(new JobFault("blocked", "agent_blocked", "it needs a key")));
  await reconcile();
  expect(hosted.gateStatuses(pull.sha).at(-1)).toBe(last);
});

test.for(["block_parent", "escalate_human"])(
  "after a failure under %s, the gate names the blocked job, and a merge still ends the task",
  async (policy) => {
    const { hosted, pull, command, finish, fail, job, reconcile, state } = await approved();
    await command("@ada implement more");
    finish("j3", "skipped", chain(policy));
    fail("j4");
    expect(job("j5").state).toBe("queued");
    expect(await command("/omh merge")).toMatch(/^Not merged: job j3 is blocked.*\/omh cancel j3/);
    expect(hosted.gateStatuses(pull.sha).join()).not.toContain("in flight");

    Object.assign(pull, { state: "closed", merged_at: hosted.now() });
    await reconcile();
    expect(state()).toBe("merged");
  },
);
