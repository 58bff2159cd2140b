import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startModel } from "../../src/guest/model/server.ts";
import { approve, LONG_TOKEN, recordPages, startProvider } from "../support/oauth.ts";
import { expectServerLoginRefreshed } from "../support/server-login.ts";
import { holdings } from "../support/teardown.ts";
import { newWorld, type World } from "../support/world.ts";

const FILE = "/home/agent/.claude/.credentials.json";
const PATIENCE = { timeout: 60_000 };

/** The real Claude Code, which can reach the made-up provider and no other. */
async function setUp() {
  const [w, provider] = [newWorld(), await startProvider()];
  const adapter = readFileSync(join(import.meta.dirname, "../../adapters/claude.toml"), "utf8")
    .replace(/^hosts = .*/m, "hosts = []")
    .replace(/^refresh-hosts = .*/m, "")
    .replace(
      'run = "claude',
      `run = "HTTPS_PROXY=${provider.url} https_proxy=${provider.url} NODE_TLS_REJECT_UNAUTHORIZED=0 claude`,
    )
    .replaceAll("https://api.anthropic.com", provider.url);
  w.write(join(w.home, "adapters/claude.toml"), adapter);
  w.write(
    join(w.home, "settings.toml"),
    `allow_hosts = ["localhost:${provider.port}"]
[harness.claude.env]
HTTPS_PROXY = "${provider.url}"
https_proxy = "${provider.url}"
NODE_TLS_REJECT_UNAUTHORIZED = "0"
`,
  );
  recordPages(w);
  return { w, provider };
}

const accountFile = (w: World, name = "default") => join(w.home, "creds/claude", name, "account.json");
const account = (w: World, name?: string) => JSON.parse(readFileSync(accountFile(w, name), "utf8"));
const stored = (w: World) => JSON.parse(atob(account(w).files[FILE]));

test("a first launch imports the setup, logs in through the browser, and keeps the token out of the sandbox", async () => {
  const { w } = await setUp();
  w.write(join(w.userHome, ".claude/CLAUDE.md"), "Be brief.\n");
  const terminal = w.terminal(["claude"], { cols: 60 });
  await terminal.waitFor("has 1 rule");
  terminal.type("y\r");
  await approve(w, () => terminal.screen());
  await expect
    .poll(() => terminal.raw.includes("paid by the account default") || terminal.screen(), PATIENCE)
    .toBe(true);
  expect(account(w).key).toEqual({ variable: "CLAUDE_CODE_OAUTH_TOKEN", value: LONG_TOKEN });
  expect(terminal.raw).toContain(`shows, in ${accountFile(w)}`);
  expect(terminal.raw).toContain("For a daemon that serves other people, store an API key");
  await terminal.waitFor("bypass permissions");
  const inside = await w.sh("cat ~/.claude/CLAUDE.md; env; grep -rs made-up_Token ~ /tmp || true");
  expect(inside).toContain("Be brief.");
  expect(inside).not.toContain("made-up_Token");
  expect(w.git(["status", "--porcelain"])).toBe("");
});

test("a login is refreshed once for two repositories, and nothing that a sandbox writes replaces it", async () => {
  const { w, provider } = await setUp();
  const login = w.terminal(["auth", "claude", "--full"]);
  await approve(w, () => login.screen());
  await login.waitFor("Stored the login");
  expect(login.raw).toContain("access token, refresh token, their dates and your plan's name in");
  expect((await holdings(w.home)).containers).toEqual([]);
  expect(stored(w).claudeAiOauth).toMatchObject({ accessToken: "access-2", refreshToken: "refresh-2" });

  const expired = { claudeAiOauth: { ...stored(w).claudeAiOauth, expiresAt: Date.now() - 1000 } };
  w.write(
    accountFile(w),
    JSON.stringify({ ...account(w), files: { [FILE]: btoa(JSON.stringify(expired)) } }),
  );
  const [here, there] = [{}, { cwd: w.makeRepo("other", { "a.txt": "a" }) }];
  const statuses = await Promise.all([here, there].map((where) => w.ok(["claude", "auth", "status"], where)));
  for (const status of statuses) expect(status).toContain('"loggedIn": true');
  const held = (where: object) => w.sh(`cat ${FILE}`, [], where);
  for (const where of [here, there]) expect(await held(where)).toContain("access-3");
  expect(provider.state).toMatchObject({ issued: 3, reused: 0 });

  const before = stored(w);
  const change = '.claudeAiOauth += {accessToken: "planted", refreshToken: "planted", expiresAt: 4e12}';
  await w.sh(`jq '${change}' ${FILE} >~/new; mv ~/new ${FILE}`);
  expect(await w.sh("ls /omh", [], there)).not.toMatch(/login|token/);

  await w.sh("echo access-3 >leak.txt", [], there);
  const { code, stderr } = await w.omh(["s", "commit", "-m", "Leak"], there);
  expect([code, stderr]).toEqual([1, expect.stringContaining("claude_login_claudeAiOauth_accessToken")]);

  await w.sh(`: >${FILE}`, [], there);
  await expect.poll(() => held(there), PATIENCE).toContain("access-3");
  await w.ok(["s", "down"]);
  await w.sh("true");
  expect(stored(w)).toEqual(before);

  await w.ok(["auth", "set", "claude", "work"], { input: "made-up-key" });
  await w.ok(["-a", "work", "claude", "--version"]);
  expect(await w.sh(`cat ${FILE} 2>&1 || true`)).not.toMatch(/planted|access-3/);
});

test("a login that is given up stores nothing and leaves nothing", async () => {
  const { w } = await setUp();
  const login = w.terminal(["auth", "claude"]);
  await login.waitFor(/Paste|browser/);
  // On a busy machine, the key is read together with the terminal's answer to the harness's last query.
  login.type("\x1b[?1;2c\x03");
  await login.waitFor("nothing was stored");
  expect(await login.exited).toBe(1);
  expect(existsSync(accountFile(w))).toBe(false);
  expect((await holdings(w.home)).containers).toEqual([]);
});

test("a session that began as a shell is offered the login when a harness first starts in it", async () => {
  const { w } = await setUp();
  await w.sh("true");
  const terminal = w.terminal(["claude"]);
  await expect.poll(() => terminal.raw).toContain("has no login yet");
});

test("in the launcher, Ctrl-C at a question cancels one action, and a closed terminal leaves no login behind", async () => {
  const { w } = await setUp();
  w.write(join(w.userHome, ".claude/CLAUDE.md"), "Be brief.\n");
  const screen = w.terminal([]);
  const press = async (keys: string, then: string | RegExp) => {
    screen.type(keys);
    await screen.waitFor(then);
  };
  const startClaude = async () => {
    await press("n", "New session: harness");
    await press("\r", "session: name");
    await press("\r", "session: base");
    await press("\r", "session: first prompt");
    await press("\r", "[y/N]");
  };
  await screen.waitFor("Press n to start an agent");
  await startClaude();
  await press("\x03", /did not succeed.*cancelled/s);
  await press("\x1b", "Press n to start an agent");

  await startClaude();
  await press("n\r", /Paste|browser/);
  expect((await holdings(w.home)).containers).not.toEqual([]);
  expect(await screen.close()).toBe(129);
  expect((await holdings(w.home)).containers).toEqual([]);
});

test("a login to an MCP server serves its repository alone", async () => {
  const { w, provider } = await setUp();
  await w.ok(["config", "mcp", "add", "tracker", `${provider.url}/mcp`]);
  const login = w.terminal(["auth", "mcp", "tracker"]);
  await approve(w, () => login.screen());
  await login.waitFor("Logged claude in to tracker");
  const list = ["claude", "mcp", "get", "tracker"];
  expect(await w.ok(list)).toContain("Connected");
  expect(await w.ok(list, { cwd: w.makeRepo("other", { "a.txt": "a" }) })).toContain("Needs authentication");
});

test("omh refreshes a login to an MCP server under a running harness", () =>
  expectServerLoginRefreshed("claude", "-p", "Hello"));

test("probe tells a key that works from one that is refused", async () => {
  const w = newWorld();
  for (const [step, status] of [
    [{ say: "SEAHORSE" }, "works"],
    [{ fail: 401 }, "fails"],
  ] as const) {
    const model = await startModel(Array(6).fill(step));
    await w.ok(["auth", "set", "claude", "--base-url", model.url], { input: "made-up-key" });
    const { code, stdout } = await w.omh(["--json", "auth", "probe"]);
    await model.close();
    expect([code, JSON.parse(stdout).probes[0].status]).toEqual([Number(status === "fails"), status]);
    expect(model.requests.findLast(({ method }) => method === "POST")?.headers["x-api-key"]).toBe(
      "made-up-key",
    );
  }
});
