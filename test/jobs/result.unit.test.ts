import fc from "fast-check";
import { expect, test } from "vitest";
import { GitError } from "../../src/git/run.ts";
import { deferralFor, isGitOutage, statedReset } from "../../src/jobs/faults.ts";
import { redactor, scrub } from "../../src/jobs/redact.ts";
import { parseResult } from "../../src/jobs/result.ts";

const spelled = (omh_result: object, indent?: number) => JSON.stringify({ omh_result }, null, indent);
const faultsOf = (message: string, mayDelegate?: boolean) =>
  (parseResult(message, mayDelegate) as { faults?: string[] }).faults;

test("the last result is read, whatever is around it or inside its strings", () => {
  const quoted = spelled({ decision: "approved", summary: "quoted" });
  const text = fc.oneof(
    fc.string({ unit: "binary" }),
    fc.constantFrom(quoted, '"}}', "\\", '{"omh_result":'),
  );
  fc.assert(
    fc.property(
      text,
      text,
      fc.constantFrom(undefined, 2),
      fc.constantFrom("\n", "\r\n"),
      (before, words, indent, eol) => {
        const summary = `said ${words}`;
        const object = spelled(
          { decision: "changes_requested", summary, findings: [{ omh_result: {} }] },
          indent,
        );
        const message = `${before}\n\`\`\`json\n${object}\n\`\`\``.replaceAll("\n", eol);
        expect(parseResult(message)).toMatchObject({
          result: { decision: "changes_requested", summary, needs: [] },
        });
      },
    ),
    { seed: 9 },
  );
  expect(faultsOf(`${quoted}\n{"omh_result":{"decision":"changes_requested",`)).toEqual([
    "the omh_result object is not valid JSON",
  ]);
});

test("every fault is listed at once", () => {
  const ask = { action: "ask", prompt: "p", agent: "ada" };
  const delegations = [
    { ...ask, id: "a", deps: ["b"] },
    { ...ask, id: "b", deps: ["a", "z"] },
    { ...ask, id: "c", agent: null },
    { ...ask, id: "c" },
  ];
  expect(faultsOf(spelled({ decision: "lgtm", findings: [3], delegations }), false)).toEqual([
    "decision must be one of approved, changes_requested, implemented, skipped, blocked, failed",
    "summary must be a string",
    "findings.0 must be a string or an object",
    "delegations: the id c is used more than once",
    "delegation b: deps names z, which is no sibling",
    "delegation c: needs either agent or ephemeral",
    "delegations: deps form a cycle among a, b",
    "this job must finish by itself: delegations and human_questions must be empty",
  ]);
});

test("a result past a limit is sent back with that limit", () => {
  const faults = (more: object) => faultsOf(spelled({ decision: "approved", summary: "s", ...more }));
  const questions = (length: number) => Array.from({ length }, (_, id) => ({ id: `q${id}`, prompt: "Why?" }));
  const nested = JSON.parse(`${"[".repeat(2000)}${"]".repeat(2000)}`);
  expect(faults({ summary: "x".repeat(255_000), human_questions: questions(20) })).toBeUndefined();
  for (const summary of ["é".repeat(130_000), "x".repeat(5_000_000)])
    expect(faults({ summary })).toEqual(["the omh_result object is over 256000 bytes: shorten it"]);
  expect(faults({ human_questions: questions(21) })).toEqual([
    "human_questions must have at most 20 entries",
  ]);
  expect(faults({ findings: [{ nested }] })).toEqual(["the omh_result object is nested over 32 deep"]);
});

test.for([
  ["fatal: unable to access 'https://h/a/b/': Could not resolve host: h", true],
  [
    "ssh: connect to host h port 22: Connection timed out\nfatal: Could not read from remote repository.",
    true,
  ],
  ["error: RPC failed; HTTP 502 curl 22\nfatal: the remote end hung up unexpectedly", true],
  [" ! [remote rejected] a -> a (Internal Server Error)", true],
  ["error: RPC failed; HTTP 413 curl 22\nfatal: the remote end hung up unexpectedly", false],
  ["git@h: Permission denied (publickey).\nfatal: Could not read from remote repository.", false],
  [" ! [remote rejected] a -> a (protected branch hook declined)", false],
  [" ! [rejected] a -> unreachable-code (fetch first)", false],
] as const)("that git said %j may pass: %s", ([words, passes]) => {
  expect(isGitOutage(new GitError("push", words))).toBe(passes);
});

test.for([
  ["Failed to authenticate. API Error: 401", "runtime_auth"],
  ["Not logged in · Please run /login", "runtime_auth"],
  ["401: The socket connection was closed unexpectedly", "network_outage"],
  ["exceeded retry limit, last status: 429 Too Many Requests", "runtime_quota"],
  ["stream disconnected before completion", "network_outage"],
  ["API Error: 400 prompt is too long", undefined],
])("%s is %s", ([words, blocker]) => {
  expect(deferralFor("claude", words!)?.blocker).toBe(blocker);
});

test("a stated reset is kept between five seconds and eight days", () => {
  const now = Date.parse("2027-01-02T10:00:00Z");
  const seconds = {
    "try again in 2 hours 5 minutes": 7500,
    "Please retry in 1m30s": 90,
    "try again in 20ms": 5,
    "resets in 30 days": 8 * 86_400,
    "Retry-After: 120": 120,
    [`usage limit reached|${now / 1000 + 600}`]: 600,
    "resets at 2027-01-02T11:00:00Z": 3600,
    "limit reached, resets 3pm (Europe/Paris)": 4 * 3600,
  };
  for (const [words, wait] of Object.entries(seconds))
    expect([words, statedReset(words, now)]).toEqual([words, wait * 1000]);
  expect(statedReset("429", now)).toBeUndefined();
});

test("tokens are hidden by their value or their shape", () => {
  const text = `ghp_${"a1".repeat(18)} https://me:hunter2@example.com plain-value-1 task-0123456789-0123456789-x`;
  expect(redactor(["plain-value-1"])(text)).toBe(
    "[secret] https://me:[secret]@example.com [secret] task-0123456789-0123456789-x",
  );
});

test("a web token is hidden, and megabytes that only look like one are no obstacle", () => {
  const token = `eyJ${"a".repeat(20)}.${"b".repeat(20)}.${"c".repeat(20)}`;
  expect(scrub(`t=${token} x-${token}`)).toBe("t=[secret] [secret]");
  expect(scrub(`${"eyJ-".repeat(1000)}.${"a".repeat(5000)} `.repeat(400))).not.toContain("[secret]");
});

test.for(["blocked", "failed"])("a question is never dropped with a job that ends as %s", (decision) => {
  const asking = (decision: string) =>
    parseResult(
      JSON.stringify({
        omh_result: { decision, summary: "s", human_questions: [{ id: "q", prompt: "Which?" }] },
      }),
    );
  expect(asking(decision)).toEqual({ faults: [expect.stringContaining('decide "skipped"')] });
  expect(asking("skipped")).toHaveProperty("result.human_questions.0.id", "q");
});
