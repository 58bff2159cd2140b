import { expect, onTestFinished, test, vi } from "vitest";
import { githubChecks } from "../../src/doctor/github.ts";
import { commentsSince, postComment } from "../../src/github/comments.ts";
import { connectGitHub } from "../../src/github/connect.ts";
import { findOrCreateIssue } from "../../src/github/issues.ts";
import { Limits } from "../../src/github/limits.ts";
import { findLogin } from "../../src/github/login.ts";
import { permissionOf, readRepository } from "../../src/github/repositories.ts";
import { slugOfRemote } from "../../src/github/slug.ts";
import { faultsOf, shaped } from "../support/github/description.ts";
import { hostedRepo } from "../support/github/server.ts";
import { TOKEN } from "../support/github/stand-in.ts";
import { failure } from "../support/refusals.ts";

const SLUG = "acme/app";

test("the description refuses a made-up field, a wrong type and an unknown parameter", () => {
  const route = "GET /repos/{owner}/{repo}/issues/comments";
  const comment = shaped("issue-comment", { id: 1 });
  expect(faultsOf(route, ["since"], undefined, 200, [comment])).toEqual([]);
  expect(faultsOf(route, ["after"], undefined, 200, [{ ...comment, id: "1" }])).toHaveLength(2);
  expect(() => shaped("issue-comment", { pull: 1 })).toThrow("no pull");
});

test("an unchanged feed costs no quota, and a page that appears after a full one is found", async () => {
  const { hub, repo, github } = await hostedRepo();
  const { number } = repo.openIssue();
  await commentsSince(github, SLUG, 0);
  const before = hub.quota.remaining;
  expect(await commentsSince(github, SLUG, 0)).toEqual([]);
  expect(hub.quota.remaining).toBe(before);

  for (let count = 0; count < 100; count++) repo.comment(number, "hi");
  expect(await commentsSince(github, SLUG, 0)).toHaveLength(100);
  repo.comment(number, "one more");
  expect(await commentsSince(github, SLUG, 0)).toHaveLength(101);
});

test("a failed read is tried again, and a failed write is not", async () => {
  const { hub, repo, github } = await hostedRepo();
  const { number } = repo.openIssue();
  let failures = 2;
  hub.intercept = () => (failures-- > 0 ? { status: 502, after: true } : undefined);
  expect(await permissionOf(github, SLUG, "maya")).toBe("write");
  failures = 1;
  await expect(postComment(github, SLUG, number, `hi ${TOKEN}`, "k")).rejects.toThrow(
    failure("github_failed", "answered 502"),
  );
  expect(repo.replies(number)).toEqual(["hi [secret]\n\n<!-- omh:k -->"]);
});

test.each([
  ["retry-after", { status: 429, headers: { "retry-after": "30" } }, 30],
  ["a secondary limit", { status: 403, message: "You have exceeded a secondary rate limit" }, 60],
  ["an empty quota", { status: 403, headers: { "x-ratelimit-remaining": "0" } }, 3600],
])("%s pauses every request", async (_, mishap, seconds) => {
  const { hub, github } = await hostedRepo();
  hub.intercept = () => mishap;
  const started = Date.now();
  await expect(readRepository(github, SLUG)).rejects.toThrow(failure("github_failed", "rate limit"));
  await expect(commentsSince(github, SLUG, 0)).rejects.toThrow(failure("github_failed", "rate limit"));
  expect(hub.requests).toHaveLength(1);
  expect(github.limits.pausedUntil).toBeGreaterThan(started + seconds * 900);
  expect(github.limits.pausedUntil).toBeLessThan(Date.now() + seconds * 1100);
});

test("the poll slows with many repositories, with little quota, and when GitHub asks", () => {
  const limits = new Limits();
  expect(limits.pollInterval(2000, 10)).toBe(2000);
  expect((300 * 60_000) / limits.pollInterval(2000, 300)).toBeLessThanOrEqual(450);
  const reset = `${Math.round(Date.now() / 1000) + 1000}`;
  const quota = { "x-ratelimit-limit": "5000", "x-ratelimit-remaining": "100", "x-ratelimit-reset": reset };
  limits.note(200, new Headers(quota), "");
  expect(limits.pollInterval(2000, 2)).toBeGreaterThan(18_000);
  limits.note(200, new Headers({ "x-poll-interval": "60" }), "");
  expect(limits.pollInterval(2000, 1)).toBe(60_000);
});

test("a paging link to another origin is not followed", async () => {
  const [{ hub, github }, other] = [await hostedRepo(), await hostedRepo()];
  hub.intercept = () => ({ status: 200, headers: { link: `<${other.hub.url}/user>; rel="next"` } });
  await expect(commentsSince(github, SLUG, 0)).rejects.toMatchObject({
    evidence: expect.stringMatching(/another host/),
  });
  expect(other.hub.requests).toEqual([]);
});

test("a report reuses the open issue with its fingerprint", async () => {
  const { repo, github } = await hostedRepo();
  const report = (fingerprint: string) =>
    findOrCreateIssue(github, SLUG, {
      title: "Failed",
      body: "x".repeat(70_000),
      labels: ["bug"],
      fingerprint,
    });
  const first = await report("aa");
  expect(await report("aa")).toEqual({ url: first.url, created: false });
  expect((await report("bb")).created).toBe(true);
  repo.issues[0].state = "closed";
  expect((await report("aa")).created).toBe(true);
  expect(repo.issues[0].body).toHaveLength(65_536);
});

test("a bad login is named without showing the token", async () => {
  const { hub } = await hostedRepo();
  const api = new URL(hub.url);
  await expect(findLogin(api, { ...hub.env, GH_ENTERPRISE_TOKEN: "two\nlines" })).rejects.toThrow(
    /^GH_ENTERPRISE_TOKEN does not hold a token$/,
  );
  const github = await connectGitHub(api, {
    GITHUB_API_URL: hub.url,
    GITHUB_ENTERPRISE_TOKEN: "another-made-up-one",
  });
  await expect(readRepository(github, SLUG)).rejects.toThrow(
    "refused the token from GITHUB_ENTERPRISE_TOKEN",
  );
});

test("doctor checks the login, and tries the gate's reads on each repository", async () => {
  const { hub, repo } = await hostedRepo();
  for (const [name, value] of Object.entries(hub.env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const rows = async (...slugs: string[]) =>
    (await githubChecks(slugs.map((name) => ({ name, api: hub.url })))).map(
      ({ status, detail }) => `${status}: ${detail}`,
    );
  expect(await rows(SLUG, "acme/gone")).toEqual([
    `pass: omh-bot at ${hub.url}, from GH_ENTERPRISE_TOKEN`,
    "pass: write access",
    expect.stringMatching(/^fail: .*404/),
  ]);
  repo.isTokenFineGrained = true;
  repo.roles["omh-bot"] = "write";
  expect((await rows(SLUG))[1]).toMatch(
    /^pass: .*workflow runs and statuses.*protection of main cannot be read/,
  );
  for (const [denied, said] of [
    ["actions/runs", "read access to actions"],
    ["statuses", "403 to GET .*statuses"],
    ["pulls", "403 to GET .*pulls"],
  ]) {
    hub.intercept = (request) => (request.endsWith(denied) ? { status: 403 } : undefined);
    expect((await rows(SLUG))[1]).toMatch(new RegExp(`^fail: .*${said}`, "s"));
  }
  repo.roles["omh-bot"] = "triage";
  expect((await rows(SLUG))[1]).toMatch(/^fail: this login may only read/);
});

test.each(["https://github.com/Acme/app.git", "git@work:acme/app", "ssh://git@ghe.example:22/acme/app.git/"])(
  "%s is acme/app",
  (url) => expect(slugOfRemote(url)).toBe(SLUG),
);
