import { join } from "node:path";
import { expect, test } from "vitest";
import { sessionOf } from "../../src/core/session.ts";
import { loadAdapter } from "../../src/harness/adapter.ts";
import { homeOf } from "../../src/harness/places.ts";
import { printerFor, readOutput } from "../../src/jobs/output.ts";
import { requireLiveLogin, watchingLogin } from "../../src/jobs/run/login.ts";
import { Shift } from "../../src/jobs/run/shift.ts";
import { requireJob } from "../../src/jobs/store/jobs.ts";
import { newDesk } from "./desk.ts";

async function running() {
  const desk = await newDesk();
  desk.queue();
  desk.claim();
  return { ...desk, shift: new Shift(desk.store, requireJob(desk.store, "j1")) };
}

test("a turn that is read again after a crash adds only what is new to the job's output", async () => {
  const { shift } = await running();
  printerFor("j1", "j1-1", shift.redact)(["één"]);
  printerFor("j1", "j1-1", shift.redact)(["één", "two", "two"]);
  printerFor("j1", "j1-2", shift.redact)(["three"]);
  expect(readOutput("j1").text).toBe("[turn j1-1]\néén\ntwo\n[turn j1-2]\nthree\n");
});

test("a login that a run leaves blank is reported once, whatever the outcome", async () => {
  const { shift, repo, world, kinds } = await running();
  const session = sessionOf(repo, "s01");
  const place: any = { session, input: { adapter: loadAdapter("claude"), credential: { login: true } } };
  const hold = async (accessToken: string) =>
    world.write(
      join(homeOf(session, "claude"), ".claude/.credentials.json"),
      JSON.stringify({ claudeAiOauth: { accessToken } }),
    );
  const reports = () => kinds("j1").filter((kind) => kind === "credential_degraded");
  await hold("made-up");
  await watchingLogin(shift, place, () => hold("renewed"));
  expect(reports()).toHaveLength(0);
  for (const _ of [1, 2]) {
    await hold("made-up");
    await expect(
      watchingLogin(shift, place, () => hold("").then(() => Promise.reject(new Error("failed")))),
    ).rejects.toThrow("failed");
    expect(reports()).toHaveLength(1);
  }
});

test("a login that has expired and cannot be refreshed defers the job by name", async () => {
  const { repo, world } = await running();
  const session = sessionOf(repo, "s01");
  const credential = { login: true, account: "work" };
  const check = (more: object) => () => {
    const login = JSON.stringify({ claudeAiOauth: { accessToken: "made-up", ...more } });
    world.write(join(homeOf(session, "claude"), ".claude/.credentials.json"), login);
    requireLiveLogin({ session, input: { adapter: loadAdapter("claude"), credential } } as any);
  };
  const expiresAt = Date.parse("2020-01-01");
  expect(check({ expiresAt })).toThrow(/login work expired at 2020-01-01.* no refresh token/);
  expect(check({ expiresAt, refreshToken: "made-up" })).not.toThrow();
  expect(check({ expiresAt: Date.now() + 3_600_000 })).not.toThrow();
});
