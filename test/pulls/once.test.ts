import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { buildSync } from "esbuild";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { shipped } from "../../src/core/paths.ts";
import { listJobs } from "../../src/jobs/store/jobs.ts";
import { pollFeed } from "../../src/pulls/inbox/feed.ts";
import { feedOf } from "../../src/pulls/tables.ts";
import { startWatching, stopWatching } from "../../src/pulls/watching.ts";
import { freePort } from "../support/free-port.ts";
import { logInWithGh, newGitHub } from "../support/github/server.ts";
import { TOKEN } from "../support/github/stand-in.ts";
import { type Forum, newForum } from "./forum.ts";

const SECRET = "made-up-webhook-secret";
/** The exit code and signal of a process that was killed, and did not end by itself. */
const KILLED = [null, "SIGKILL"];
const PATIENT = { timeout: 60_000, interval: 50 };
const prompts = ({ store }: Forum) => listJobs(store).map(({ prompt }) => prompt);

/** Returns what starts serving the forum in another process. */
async function servingProcess({ world }: Forum) {
  const [outfile, port] = [join(world.dir, "serving.cjs"), await freePort()];
  buildSync({
    ...{ entryPoints: [join(import.meta.dirname, "serving.ts")], outfile, bundle: true, platform: "node" },
    external: ["dockerode", "libsql"],
    supported: { "dynamic-import": false },
    alias: { "jsonc-parser": "jsonc-parser/lib/esm/main.js" },
    define: { "import.meta.dirname": JSON.stringify(shipped()) },
  });
  const env = { ...world.env, NODE_PATH: shipped("node_modules"), OMH_WEBHOOK_SECRET: SECRET };
  const output: string[] = [];
  const start = () => {
    const child = spawn(process.execPath, [outfile, `${port}`], {
      env,
      stdio: ["ignore", "pipe", "inherit"],
    });
    child.stdout.on("data", (chunk) => output.push(`${chunk}`));
    const exited = once(child, "exit");
    const kill = () => {
      child.kill("SIGKILL");
      return exited;
    };
    onTestFinished(async () => void (await kill()));
    return { kill, exited };
  };
  return { port, start, output };
}

test("each comment acts once across SIGKILL at seeded moments, 5xx and 429", {
  timeout: 300_000,
}, async () => {
  const forum = await newForum();
  const { hub, hosted, store } = forum;
  const { start, output } = await servingProcess(forum);
  const { number } = hosted.openPull("a");
  const moment = fc.record({
    request: fc.integer({ min: 1, max: 14 }),
    delay: fc.integer({ min: 0, max: 12 }),
  });
  const asked: string[] = [];
  let requests = 0;
  const trouble = () => {
    if (++requests % 7 === 0) return { status: 502, after: requests % 2 === 0 };
    return requests % 61 === 0 ? { status: 429, headers: { "retry-after": "1" } } : undefined;
  };

  for (const { request, delay } of fc.sample(fc.noBias(moment), { seed: 10, numRuns: 12 })) {
    for (const { id } of listJobs(store, { states: ["queued"] })) forum.finish(id, "approved");
    for (let count = 0; count < 4; count++) {
      asked.push(`q${asked.length}`);
      hosted.comment(number, `@ada ask ${asked.at(-1)}\n/omh nobody-${asked.at(-1)} review`);
    }
    const { kill, exited } = start();
    let left = request;
    hub.intercept = () => {
      if (--left === 0) setTimeout(kill, delay);
      return trouble();
    };
    expect(await exited).toEqual(KILLED);
  }
  // One death is not left to chance: GitHub takes a comment, and omh never hears so.
  hosted.comment(number, "/omh help");
  const { kill, exited } = start();
  hub.intercept = async (request) => void (/^POST .*comments$/.test(request) && (await kill()));
  expect(await exited).toEqual(KILLED);

  hub.intercept = trouble;
  start();
  await expect.poll(() => prompts(forum).length, PATIENT).toBeGreaterThanOrEqual(asked.length);
  for (const { id } of listJobs(store, { states: ["queued"] })) forum.finish(id, "approved");
  await expect.poll(() => hosted.replies(number).length, PATIENT).toBeGreaterThan(asked.length * 2);
  await expect.poll(() => store.all("SELECT * FROM outbox"), PATIENT).toEqual([]);

  const found = (pattern: RegExp) => hosted.replies(number).flatMap((body) => pattern.exec(body)?.[1] ?? []);
  expect(prompts(forum)).toEqual(asked);
  expect(found(/`nobody-(q\d+)`/)).toEqual(asked);
  expect(found(/Job: `(j\d+)`/)).toEqual(listJobs(store).map(({ id }) => id));
  expect(hosted.replies(number)).toHaveLength(asked.length * 2 + 1);
  expect(hosted.reactions).toHaveLength(asked.length + 1);
  expect(output.join("")).toMatch(/answered 502/);
  expect(output.join("")).not.toContain(TOKEN);
});

test("webhook and poll together act once, and only a signed webhook acts at all", async () => {
  const forum = await newForum();
  const { hub, hosted, store } = forum;
  const { port, start } = await servingProcess(forum);
  const { number } = hosted.openPull("a");
  const feed = /^GET .*issues\/comments/;
  hub.intercept = (request) => (feed.test(request) ? { status: 503 } : undefined);
  start();
  const forged = { ...hosted.comment(number, "hello"), id: 1, body: "@ada ask forged" };
  await expect.poll(() => hub.deliver(port, "another-secret", hosted, forged), PATIENT).toBe(401);
  expect(await hub.deliver(port, SECRET, hosted, forged, "edited")).toBe(202);

  const first = hosted.comment(number, "@ada ask by webhook");
  await Promise.all([1, 2].map(() => hub.deliver(port, SECRET, hosted, first)));
  await expect.poll(() => prompts(forum), PATIENT).toEqual(["by webhook"]);
  const second = hosted.comment(number, "@ada ask by poll");
  hub.intercept = () => undefined;
  await expect.poll(() => prompts(forum), PATIENT).toContain("by poll");
  await hub.deliver(port, SECRET, hosted, second);
  await expect.poll(() => store.all("SELECT * FROM inbox WHERE data IS NOT NULL"), PATIENT).toEqual([]);
  expect(prompts(forum)).toEqual(["by webhook", "by poll"]);
});

test("the daemon serves each host with its own login, and one that has none holds up no other", async () => {
  const forum = await newForum();
  const { world, store, hosted } = forum;
  const [second, checkout] = [await newGitHub(), world.makeRepo("lib", { "a.txt": "a\n" })];
  const other = second.addRepo("acme/lib", checkout);
  await world.ok(["watch", "add", other.slug], { cwd: checkout, env: second.env });
  const asked = second.requests.length;
  (await servingProcess(forum)).start();
  hosted.comment(hosted.openPull("a").number, "@ada ask first");
  await expect.poll(() => prompts(forum), PATIENT).toEqual(["first"]);
  expect(feedOf(store, other.slug)?.problem).toMatch(/no login for 127.0.0.1.*\n.*gh auth login --hostname/);
  expect(second.requests).toHaveLength(asked);

  await logInWithGh(world, { "127.0.0.1": TOKEN });
  other.comment(other.openPull("a").number, "/omh help");
  await expect.poll(() => other.replies(1).length, PATIENT).toBe(1);
  await expect.poll(() => feedOf(store, other.slug)?.problem, PATIENT).toBeUndefined();
});

test("300 comments between two polls act in order, though one is deleted as they are paged", async () => {
  const forum = await newForum();
  const { hub, hosted, watch } = forum;
  const { number } = hosted.openPull("a");
  hosted.comment(number, "to be deleted");
  const asked = Array.from({ length: 300 }, (_, index) => `q${index}`);
  for (const question of asked) hosted.comment(number, `@ada ask ${question}`);
  hub.aheadMs = 600_000;
  let pages = 0;
  hub.intercept = (request) => {
    if (request.endsWith("issues/comments") && ++pages === 2) hosted.comments.shift();
    return pages === 3 && hub.requests.at(-1)?.endsWith("200") ? { status: 500 } : undefined;
  };
  for (let poll = 0; poll < 2; poll++) await pollFeed(watch);
  await forum.turn();
  expect(prompts(forum)).toEqual(asked);
  expect(hosted.reactions).toHaveLength(300);

  await pollFeed(watch);
  const [{ remaining }, made] = [hub.quota, hub.requests.length];
  for (let poll = 0; poll < 5; poll++) await forum.turn();
  expect([hub.quota.remaining, hub.requests.length - made]).toEqual([remaining, 5]);
});

test("an edit never acts, nor does a comment from before the watch or while it was off", async () => {
  const forum = await newForum();
  const { hub, hosted, write, store, repo, turn } = forum;
  const { number } = hosted.openPull("a");
  const edited = [
    (await write(number, "@ada ask once")).comment,
    (await write(number, "Looks good")).comment,
  ];
  stopWatching(store, hosted.slug, false);
  edited.push(hosted.comment(number, "@ada ask while off"));
  hub.aheadMs = 60_000;
  edited.push(hosted.comment(number, "@ada ask in the same second"));
  await startWatching(store, hosted.slug, repo, false);
  for (const comment of edited) hosted.edit(comment, "@ada ask edited");
  hosted.comment(number, "@ada ask after");
  await startWatching(store, hosted.slug, repo, false);
  await turn();
  expect(prompts(forum)).toEqual(["once", "after"]);
});

test("a failed look-up of the author is tried again, and is no refusal", async () => {
  const { hub, hosted, write } = await newForum();
  let failures = 5;
  hub.intercept = (request) =>
    request.endsWith("/permission") && failures-- > 0 ? { status: 503 } : undefined;
  expect(await write(hosted.openPull("a").number, "@ada review")).toMatchObject({
    jobs: [{ id: "j1" }],
    replies: [],
  });
});
