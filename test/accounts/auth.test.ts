import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { pageToOpen } from "../../src/accounts/login/browser.ts";
import { newWorld, type World } from "../support/world.ts";

const KEY = "sk-ant-api03-made-up-key-for-tests-1234";
const fileOf = (w: World, harness: string, name = "default") =>
  join(w.home, "creds", harness, name, "account.json");
const accountOf = (w: World, harness: string) => JSON.parse(readFileSync(fileOf(w, harness), "utf8"));

test("a stored key beats the environment, launch says so, and neither is ever shown", async () => {
  const w = newWorld();
  const env = { ANTHROPIC_API_KEY: "made-up-key-in-the-environment" };
  const plan = (...flags: string[]) => w.omh(["--dry-run", "--json", ...flags, "claude"], { env });
  const seen = [await plan()];
  expect(seen[0]!.stderr).toContain("paid by ANTHROPIC_API_KEY from your environment");

  await w.ok(["auth", "set", "claude", "work"], { input: `\ufeff${KEY}\r\n` });
  expect(statSync(fileOf(w, "claude", "work")).mode & 0o777).toBe(0o600);
  seen.push(await plan(), await w.omh(["auth", "status"], { env }));
  expect(seen[1]!.stderr).toContain("paid by the account work, not by ANTHROPIC_API_KEY");
  expect(seen[2]!.stdout).toMatch(/claude +work +key +ANTHROPIC_API_KEY …1234 +yes/);
  for (const { stdout, stderr } of seen) expect(stdout + stderr).not.toContain("made-up");

  await w.ok(["auth", "set", "claude", "home"], { input: "sk-ant-oat01-made-up" });
  expect((await plan()).stderr).toContain("several accounts, and none is chosen: home, work");
  expect((await plan("-a", "gone")).stderr).toContain("omh auth claude gone");
  expect((await plan("-a", "home")).code).toBe(0);
  await w.ok(["auth", "rm", "claude", "work"]);
  expect((await w.json(["auth", "status", "claude"])).sources).toMatchObject([
    { account: "home", detail: "CLAUDE_CODE_OAUTH_TOKEN …", chosen: true },
  ]);
});

test.each([
  [["set", "claude"], " \n", "no key was given"],
  [["set", "claude"], `export ANTHROPIC_API_KEY=${KEY}`, "not a key"],
  [["set", "claude"], "x".repeat(1 << 20), "too long"],
  [["set", "claude", "../up"], KEY, "cannot be the name"],
  [["set", "claude", KEY], KEY, "looks like a key"],
  [["set", "opencode"], "whose", "--as"],
  [["claude"], "", "needs a terminal"],
  [["claude", "--import"], "", "no login or key on this machine"],
  [["rm", "claude"], "", "no account called default"],
  [["mcp", "tracker"], "", "tracker"],
  [["rm", "claude", "--mcp"], "", "no MCP login"],
])("auth %j refuses and stores nothing", async (args, input, message) => {
  const w = newWorld();
  const { code, stderr } = await w.omh(["auth", ...args], { input });
  expect(code).not.toBe(0);
  expect(stderr).toContain(message);
  expect(stderr).not.toContain(KEY);
  expect(existsSync(join(w.home, "creds"))).toBe(false);
});

test("a key typed at the prompt is not echoed", async () => {
  const w = newWorld();
  const terminal = w.terminal(["auth", "set", "claude"]);
  await terminal.waitFor("not shown");
  terminal.type(`${KEY}\r`);
  expect(await terminal.exited).toBe(0);
  expect(terminal.raw).not.toContain("made-up");
  expect(accountOf(w, "claude").key.value).toBe(KEY);
});

test("--import copies only what does not rotate", async () => {
  const w = newWorld();
  const put = (path: string, value: object) => w.write(join(w.userHome, path), JSON.stringify(value));
  const files = (harness: string) =>
    Object.values<string>(accountOf(w, harness).files).map((text) => JSON.parse(atob(text)));
  put(".claude/.credentials.json", { claudeAiOauth: { accessToken: "a", refreshToken: "r" } });
  put(".codex/auth.json", {
    OPENAI_API_KEY: "sk-made-up",
    tokens: { access_token: "a", refresh_token: "r" },
  });
  put(".local/share/opencode/auth.json", { zen: { key: "k" }, openai: { access: "a", refresh: "r" } });
  put(".gemini/oauth_creds.json", { access_token: "a", refresh_token: "r" });
  expect((await w.omh(["auth", "claude", "--import"])).stderr).toContain("single-use refresh token");
  for (const harness of ["codex", "opencode", "gemini"]) await w.ok(["auth", harness, "--import"]);
  expect(accountOf(w, "codex").key).toEqual({ variable: "OPENAI_API_KEY", value: "sk-made-up" });
  expect(files("opencode")).toEqual([{ zen: { key: "k" } }]);
  expect(files("gemini")).toEqual([{ access_token: "a", refresh_token: "r" }]);
});

test("only a web page is opened for a sandbox, and only a loopback callback is forwarded", () => {
  for (const text of ["file:///tmp/a", "--help", "vscode://x", "http://example.test/"])
    expect(pageToOpen(text)).toBeUndefined();
  expect(pageToOpen("https://example.test/?redirect_uri=http://localhost:1455/cb")?.port).toBe(1455);
  expect(pageToOpen("https://example.test/?redirect_uri=http://example.test:1455/")?.port).toBeUndefined();
});
