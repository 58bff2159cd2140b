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
import { findProgram, installFromDebian } from "../support/programs.ts";
import { newWorld } from "../support/world.ts";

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
  await expect(postComment(github, SLUG, number, `hi ${TOKEN}`, "k")).rejects.toThrow("answered 502");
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
  await expect(readRepository(github, SLUG)).rejects.toThrow("rate limit");
  await expect(commentsSince(github, SLUG, 0)).rejects.toThrow("rate limit");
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

test("with no variable, the token is the one that gh holds for that host", { timeout: 900_000 }, async () => {
  if (!findProgram("gh")) await installFromDebian("gh");
  const world = newWorld();
  const hosts = "github.com:\n  oauth_token: made-up\ngit.example.invalid:\n  oauth_token: made-up-too\n";
  world.write(`${world.userHome}/.config/gh/hosts.yml`, hosts);
  const login = (GITHUB_API_URL?: string) =>
    findLogin({ ...world.env, GH_NO_UPDATE_NOTIFIER: "1", GITHUB_API_URL });
  expect(await login()).toMatchObject({ token: "made-up", source: "gh auth token" });
  expect(await login("https://git.example.invalid/api/v3")).toMatchObject({ token: "made-up-too" });
  await expect(login("https://other.invalid/api/v3")).rejects.toThrow("no login for other.invalid");
});

test("a bad login is named without showing the token", async () => {
  const { hub } = await hostedRepo();
  await expect(findLogin({ ...hub.env, GH_TOKEN: "two\nlines" })).rejects.toThrow(
    /^GH_TOKEN does not hold a token$/,
  );
  const withPassword = hub.url.replace("//", "//me:secret@");
  await expect(findLogin({ ...hub.env, GITHUB_API_URL: withPassword })).rejects.toThrow("no password");
  const github = await connectGitHub({ GITHUB_API_URL: `${hub.url}/`, GITHUB_TOKEN: "another-made-up-one" });
  await expect(readRepository(github, SLUG)).rejects.toThrow("GitHub refused the token from GITHUB_TOKEN");
});

test("doctor checks the login and each repository", async () => {
  const { hub, repo } = await hostedRepo();
  for (const [name, value] of Object.entries(hub.env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const statuses = async (...slugs: string[]) => (await githubChecks(slugs)).map(({ status }) => status);
  expect(await statuses(SLUG, "acme/gone")).toEqual(["pass", "pass", "fail"]);
  repo.roles["omh-bot"] = "triage";
  expect(await statuses(SLUG)).toEqual(["pass", "fail"]);
});

test.each(["https://github.com/Acme/app.git", "git@work:acme/app", "ssh://git@ghe.example:22/acme/app.git/"])(
  "%s is acme/app",
  (url) => expect(slugOfRemote(url)).toBe(SLUG),
);
