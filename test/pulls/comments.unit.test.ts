import { describe, expect, test } from "vitest";
import { enqueue } from "../../src/jobs/enqueue.ts";
import { detailsOf } from "../../src/jobs/model/job.ts";
import { listJobs } from "../../src/jobs/store/jobs.ts";
import { type Forum, newForum } from "./forum.ts";

const HELP = /\/omh <agent> review[\s\S]*`ada` \(ask, review, implement\)/;
const STRANGER = /only from people with write access/;

interface Outcome {
  on?: "fork" | "issue";
  by?: string;
  /** Each as `action agent prompt`. */
  jobs?: string[];
  replies?: RegExp[];
  isRefused?: true;
  isLogged?: true;
}

const refused = (reply: RegExp, more: Outcome = {}): Outcome => ({
  replies: [reply],
  isRefused: true,
  ...more,
});

const TABLE: [string, Outcome][] = [
  ["/omh help", { replies: [HELP] }],
  ["/omh status", { replies: [/Task:[\s\S]*Jobs[\s\S]*Gate.*nobody has approved/] }],
  ["/omh merge", { replies: [/^Not merged: nobody has approved.*\/omh <agent> review/] }],
  ["/omh ask ada why a queue?", { jobs: ["ask ada why a queue?"] }],
  ["/omh ada review", { jobs: ["review ada "] }],
  ["/omh @ada implement add logs", { jobs: ["implement ada add logs"] }],
  ["@ada ask is it safe?", { jobs: ["ask ada is it safe?"] }],
  ["@ada implement x", refused(/comes from a fork/, { on: "fork" })],
  ["/omh resume j7", refused(/Say how to resume/)],
  ["/omh", refused(/needs a command/)],
  ["@ada retry", refused(/needs a job id/)],
  ["/omh nobody review", refused(/no agent named `nobody`/)],
  ["@ada dance", { isLogged: true }],
  ["@Input() size = 3", { isLogged: true }],
  ["@bob review this", { isLogged: true }],
  ["hi\n/omh status\n@ada review", { replies: [/Gate/], jobs: ["review ada "] }],
  ["   /omh help", { replies: [HELP] }],
  ["- try\n    /omh help", {}],
  ["- try\n\t/omh help", {}],
  ["- try\n\n    /omh help", {}],
  ["ping @ada review", {}],
  ["> /omh merge", {}],
  ["`x` /omh merge", {}],
  ["~~~\n/omh merge\n~~~\n/omh help", { replies: [HELP] }],
  ["~~~\n/omh merge", {}],
  ["/omh merge", refused(STRANGER, { by: "tess" })],
  ["@ada ask how?", { on: "issue", jobs: ["ask ada how?"] }],
  ["/omh resume j7 abort", { on: "issue" }],

  ["\ufeff@ada, ask what does `a b` do?", { jobs: ["ask ada what does `a b` do?"] }],
  ["- one\n- two\n@ada implement\nboth, café", { by: "maya", jobs: ["implement ada both, café"] }],
  ["@rex review\n@rex ask why?", { jobs: ["review rex ", "ask rex why?"] }],
  ["@rex implement x", refused(/rex cannot implement/)],
  ["/omh merge after the release", refused(/takes nothing after it/)],
  ["/omh help\n".repeat(21), refused(/at most 20 commands/)],
  ["`a\n/omh merge\nb`", {}],
  ["<!--\n/omh merge\n-->", {}],
  ["> she wrote\n/omh merge", {}],
  ["@ada dance", refused(STRANGER, { by: "stranger" })],
  ["```\n/omh merge\n```", { by: "stranger" }],
  ["@ada review", { on: "issue", by: "stranger" }],
  ["/omh help", { by: "omh-bot", replies: [/^\/omh help/i, HELP] }],
];

/** Pauses a job on a pull request, for a failed delegation or for a question. */
async function pause(forum: Forum, pull: number, kind: "failure" | "questions") {
  const [{ id }] = (await forum.write(pull, "@ada ask plan it")).jobs;
  const delegations = [
    { id: "leg", action: "ask", prompt: "Go", agent: "rex", failure_policy: "escalate_human" },
  ];
  const human_questions = [
    { id: "db", prompt: "Which database, @everyone?", choices: ["pg", "sqlite"] },
    { id: "ttl", prompt: "How long?" },
  ];
  forum.finish(id, "approved", kind === "failure" ? { delegations } : { human_questions });
  const [leg] = detailsOf(forum.job(id)).awaiting ?? [];
  if (leg) forum.fail(leg);
  await forum.turn();
  return {
    id,
    leg,
    notice: forum.hosted.replies(pull).at(-1),
    last: () => listJobs(forum.store, { root: id }).at(-1),
  };
}

describe.each([
  ["as written", (text: string) => text],
  ["with CRLF", (text: string) => `${text.replaceAll("\n", "\r\n")}\r\n`],
  ["in capitals", (text: string) => text.toUpperCase()],
])("comments %s", (_, spell) => {
  test("each has the outcome in the table", async () => {
    const { hosted, write } = await newForum();
    const threads = {
      pull: hosted.openPull("a"),
      fork: hosted.openPull("b", { fork: true }),
      issue: hosted.openIssue(),
    };
    for (const [body, { on = "pull", by, jobs = [], replies = [], isRefused, isLogged }] of TABLE) {
      const seen = await write(threads[on].number, spell(body), by);
      const started = seen.jobs.map(
        ({ action, agent, prompt }) => `${action} ${agent} ${prompt.toLowerCase()}`,
      );
      expect.soft({ started, ...seen, logged: seen.logged.length }, body).toMatchObject({
        started: jobs,
        replies: replies.map((reply) => expect.stringMatching(reply)),
        logged: isLogged ? 1 : 0,
        hasReaction: !isRefused && jobs.length + replies.length > 0,
      });
      for (const { context } of seen.jobs)
        expect(context?.trim().toLowerCase()).toBe(body.trim().toLowerCase());
    }
  });

  test("retry, cancel and resume act on the pull request's jobs", async () => {
    const forum = await newForum();
    const { number } = forum.hosted.openPull("a");
    const reply = async (body: string) => (await forum.write(number, spell(body))).replies.join();

    const [{ id }] = (await forum.write(number, "@ada ask why?")).jobs;
    await reply(`/omh cancel ${id}`);
    expect(forum.job(id).state).toBe("cancelled");
    await reply(`/omh retry ${id}`);
    expect(forum.job(id).state).toBe("queued");

    const retried = await pause(forum, number, "failure");
    expect(retried.notice).toMatch(
      new RegExp(`@acme\\.[^]*it broke in acme/app[^]*/omh resume ${retried.id} retry`),
    );
    expect(await reply(`/omh resume ${retried.id} answer db: pg`)).toMatch(
      /takes retry, continue, abort[\s\S]*\/omh resume/,
    );
    await reply(`/omh resume ${retried.id} retry use v2`);
    expect(forum.job(retried.leg)).toMatchObject({ state: "queued", guidance: spell("use v2").trim() });

    const continued = await pause(forum, number, "failure");
    await reply(`/omh resume ${continued.id} continue`);
    expect(continued.last()?.continues).toBe(continued.id);
    expect(continued.last()?.final).toBeUndefined();

    const aborted = await pause(forum, number, "failure");
    await reply(`/omh resume ${aborted.id} ABORT`);
    expect(aborted.last()?.final).toMatch(/aborted/);

    forum.settings('[orchestrate]\nescalation_handle = "acme/on-call"');
    const asked = await pause(forum, number, "questions");
    expect(asked.notice?.match(/@[\w/-]+/g)).toEqual(["@acme/on-call"]);
    expect(await reply(`/omh resume ${asked.id} continue`)).toMatch(/takes answer/);
    await reply(`/omh resume ${asked.id} answer db: pg\nttl: a day`);
    expect(asked.last()?.prompt).toMatch(/db .*: pg\nttl .*: a day/i);
  });
});

test("a comment has no say over other jobs, and none on issues unless they are watched", async () => {
  const { hosted, write, store, repo, job, options } = await newForum();
  const { id } = enqueue(store, { action: "ask", agent: "ada", repo, prompt: "Mine" });
  expect((await write(hosted.openPull("a").number, `/omh cancel ${id}`)).replies.join()).toMatch(
    /has no job/,
  );
  expect(job(id).state).toBe("queued");
  options.watchesIssues = false;
  expect(await write(hosted.openIssue().number, "@ada ask how?")).toMatchObject({
    jobs: [],
    replies: [],
    logged: [],
  });
});

test("a fork is reviewed in a seat, whatever the agent's policy", async () => {
  const { hosted, write } = await newForum();
  const { number, sha } = hosted.openPull("a", { fork: true });
  const { jobs } = await write(number, "@ada review");
  expect(jobs).toMatchObject([{ seat: true, resumes: false, pull: { fork: true, head: sha } }]);
});
