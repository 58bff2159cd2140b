import { expect, test } from "vitest";
import {
  expectRefusalReported,
  expectRenewedOutside,
  type Subscribed,
  subscriber,
} from "../support/subscription.ts";

const SLOW = { timeout: 900_000 };

test.for<[Subscribed, string[], string]>([
  ["claude", ["-p", "Look around"], ""],
  ["gemini", ["-m", "standin", "-p", "Look around"], ""],
  ["kimi", ["-p", "Look around"], ""],
  ["opencode", ["run", "--title", "t", "-m", "openai/gpt-5.5", "Look around"], "left out deepseek"],
  ["omp", ["-p", "--model", "openai-codex/gpt-5.5", "Look around"], "left out anthropic"],
])("%s works on a login that stays outside, and renews it itself", SLOW, async ([harness, args, notice]) => {
  const { world, stderr } = await expectRenewedOutside(harness, args);
  expect(/left out \w+/.exec(stderr)?.[0] ?? "").toBe(notice);
  expect((await world.json(["s"])).sessions[0].blocked, await world.ok(["s", "net"])).toEqual([]);
});

test.for(["gemini", "kimi", "opencode", "omp"] as const)(
  "a renewal that %s is refused is reported",
  SLOW,
  expectRefusalReported,
);

test("a key in opencode's login file stays outside too", SLOW, async () => {
  const { world, asked } = await subscriber("opencode", [{ say: "SEAHORSE" }]);
  const args = ["run", "--title", "t", "-m", "anthropic/claude-sonnet-4-5", "Hello"];
  expect(await world.ok(["opencode", ...args])).toContain("SEAHORSE");
  expect(asked()[0]?.headers["x-api-key"]).toBe("login-s3cret-of-anthropic");
  expect(await world.sh("cat ~/.local/share/opencode/auth.json")).not.toContain("login-s3cret");
});

test("omp's database has no refresh token of omh's, even before the first renewal", SLOW, async () => {
  const { world, store } = await subscriber("omp", []);
  store({ inside: true, access: "login-s3cret-first", refresh: "login-s3cret-revoked", ends: 1e12 });
  await world.ok(["omp", "--", "--version"]);
  const held = await world.sh("cat ~/.omp/agent/{agent.db*,omh-logins.json} | tr -cd '[:print:]'");
  expect(held).toContain("login-s3cret-first");
  expect(held).not.toContain("login-s3cret-revoked");
});

test("omp's database has the renewed token where the user has the login inside", SLOW, async () => {
  const { world, asked, store, spent } = await subscriber("omp", [{ say: "SEAHORSE" }]);
  store({ inside: true, hours: 0.1 });
  expect(await world.ok(["omp", "-p", "--model", "openai-codex/gpt-5.5", "Hello"])).toContain("SEAHORSE");
  expect(asked()[0]?.headers.authorization).toMatch(/renewed-1$/);
  expect(await world.sh("omp token openai-codex")).toContain("renewed-1");
  expect(spent()).toEqual(["login-s3cret-refresh"]);
});
