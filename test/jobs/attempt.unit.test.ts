import { expect, test } from "vitest";
import { chooseCredential } from "../../src/accounts/credential.ts";
import { accountFolder, changeAccount } from "../../src/accounts/store.ts";
import { loadAdapter } from "../../src/harness/adapter.ts";
import { Attempt } from "../../src/jobs/attempt/attempt.ts";
import { requireLiveLogin, watchingLogin } from "../../src/jobs/attempt/login.ts";
import { printerFor, readOutput } from "../../src/jobs/output.ts";
import { requireJob } from "../../src/jobs/store/jobs.ts";
import { newDesk } from "./desk.ts";

async function running() {
  const desk = await newDesk();
  desk.queue();
  desk.claim();
  return { ...desk, shift: new Attempt(desk.store, requireJob(desk.store, "j1")) };
}

test("a turn that is read again after a crash adds only what is new to the job's output", async () => {
  const { shift: attempt } = await running();
  printerFor("j1", "j1-1", attempt.redact)(["één"]);
  printerFor("j1", "j1-1", attempt.redact)(["één", "two", "two"]);
  printerFor("j1", "j1-2", attempt.redact)(["three"]);
  expect(readOutput("j1").text).toBe("[turn j1-1]\néén\ntwo\n[turn j1-2]\nthree\n");
});

/** A place whose session has this login of Claude's. */
async function placeWith(login: object, faults = {}): Promise<any> {
  const files = { "/home/agent/.claude/.credentials.json": btoa(JSON.stringify({ claudeAiOauth: login })) };
  await changeAccount(accountFolder("claude", "work"), () => ({ files, faults }));
  const adapter = loadAdapter("claude");
  return {
    input: { adapter, credential: chooseCredential(adapter, { account: "work", required: true, named: {} }) },
  };
}

test("a renewal that failed is reported once, whatever the job's outcome", async () => {
  const { shift: attempt, kinds } = await running();
  const reports = () => kinds("j1").filter((kind) => kind === "credential_degraded");
  await watchingLogin(attempt, await placeWith({ accessToken: "made-up" }), async () => {});
  expect(reports()).toHaveLength(0);
  const place = await placeWith({ accessToken: "made-up" }, { any: { reason: "No.", isFinal: true } });
  for (const _ of [1, 2]) {
    await expect(watchingLogin(attempt, place, () => Promise.reject(new Error("failed")))).rejects.toThrow(
      "failed",
    );
    expect(reports()).toHaveLength(1);
  }
});

test("a login that has expired defers the job by name", async () => {
  await running();
  const check = async (expiresAt: number) =>
    requireLiveLogin(await placeWith({ accessToken: "made-up", expiresAt }));
  await expect(check(Date.parse("2020-01-01"))).rejects.toMatchObject({
    message: expect.stringMatching(/login work expired at 2020-01-01/),
    evidence: "it has no refresh token",
  });
  await expect(check(Date.now() + 3_600_000)).resolves.toBeUndefined();
});
