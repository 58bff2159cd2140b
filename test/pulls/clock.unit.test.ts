import { expect, onTestFinished, test } from "vitest";
import { connectGitHub } from "../../src/github/connect.ts";
import { listJobs } from "../../src/jobs/store/jobs.ts";
import { Clients } from "../../src/pulls/clients.ts";
import { say } from "../../src/pulls/outbox/outbox.ts";
import { sendOutbox } from "../../src/pulls/outbox/send.ts";
import { reconcilePulls } from "../../src/pulls/reconcile.ts";
import { Service } from "../../src/pulls/service.ts";
import { HOUR, testClock } from "../support/clock.ts";
import { newForum, openAsAgent } from "./forum.ts";

const MINUTE = 60_000;
const SOON = { timeout: 30_000, interval: 50 };

/** Sets this machine's date back, and not GitHub's. */
async function forumWithClock() {
  const forum = await newForum();
  const { setBack, pass } = testClock();
  const setBackAnHour = () => {
    setBack(HOUR);
    forum.hub.aheadMs += HOUR;
  };
  return { ...forum, pass, setBackAnHour };
}

test("polling, replies and following pull requests go on when the date is set back", async () => {
  const { hub, hosted, watch, store, taskState, setBackAnHour } = await forumWithClock();
  const github = await connectGitHub(new URL(hub.url), hub.env);
  const pace = { pollMs: () => 100, firstPollMs: 0, onUnauthorized: () => expect.unreachable() };
  const service = new Service({ ...watch, github }, pace);
  const stopListening = store.listen(() => service.wake());
  onTestFinished(() => {
    stopListening();
    return service.stop();
  });
  const pull = hosted.openPull("a");
  hosted.comment(pull.number, "@ada review\n/omh help");
  await expect.poll(() => hosted.replies(pull.number).length, SOON).toBe(1);

  setBackAnHour();
  hosted.comment(pull.number, "@ada ask again\n/omh help");
  await expect.poll(() => hosted.replies(pull.number).length, SOON).toBe(2);
  expect(listJobs(store)).toHaveLength(2);
  pull.state = "closed";
  await expect.poll(() => taskState(pull.number), SOON).toBe("dismissed");
});

test.for([
  ["a failed reply", { status: 502 }],
  ["a rate limit", { status: 429, headers: { "retry-after": "120" } }],
] as const)("the wait after %s ends on time", async ([, answer]) => {
  const { hub, hosted, watch, store, pass, setBackAnHour } = await forumWithClock();
  const { number } = hosted.openPull("a");
  say(watch, number, "Hello");
  store.run("UPDATE outbox SET tries = 30");
  hub.intercept = () => answer;
  await sendOutbox(watch, "rest");
  hub.intercept = () => undefined;
  setBackAnHour();
  expect(await sendOutbox(watch, "rest")).toBeLessThan(6 * MINUTE);
  expect(hosted.replies(number)).toEqual([]);
  pass(6 * MINUTE);
  await sendOutbox(watch, "rest");
  expect(hosted.replies(number)).toHaveLength(1);
});

test("a head with no checks is looked at again, and merged once its minute is up", async () => {
  const forum = await forumWithClock();
  const { watch, taskState, pass, setBackAnHour } = forum;
  const { number } = await openAsAgent(forum);
  await forum.review(number, "rex", "approved");
  forum.settings("[merge_gate]\nauto_merge = true\n");
  const schedule = new Map();
  await reconcilePulls(watch, schedule);
  expect(taskState(number)).toBe("ready_to_merge");
  setBackAnHour();
  pass(2 * MINUTE);
  await reconcilePulls(watch, schedule);
  expect(taskState(number)).toBe("merged");
});

test("a missing login is read again on time", async () => {
  const { setBack, pass } = testClock();
  let reads = 0;
  const clients = new Clients(
    () => Promise.reject(new Error(`no login ${++reads}`)),
    () => {},
  );
  const api = "http://127.0.0.1";
  await clients.of(api);
  setBack(HOUR);
  await clients.of(api);
  expect(reads).toBe(1);
  pass(6000);
  await clients.of(api);
  expect(reads).toBe(2);
});
