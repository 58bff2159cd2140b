import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startProvider } from "../support/oauth.ts";
import { expectServerLoginRefreshed } from "../support/server-login.ts";
import { editAdapter } from "../support/stand-in.ts";
import { newWorld } from "../support/world.ts";

const PATIENCE = { timeout: 60_000 };

/** The real harness, which can reach the made-up provider and no other. */
async function setUp(harness: string, change: (adapter: any) => void, ...flags: string[]) {
  const [w, provider] = [newWorld(), await startProvider()];
  editAdapter(w, harness, (adapter) => {
    adapter.hosts = [];
    for (const one of adapter.providers) one["base-url"] = provider.url;
    adapter.auth["refresh-hosts"] = [];
    for (const one of adapter.auth.held) one.urls = [provider.url];
    // The sandbox's own proxy variables cannot be set, so omp gets one of its own, and kimi's Node changes them.
    adapter.always.env = {
      ...adapter.always.env,
      PI_PROXY: provider.url,
      ANTHROPIC_BASE_URL: provider.url,
      NODE_OPTIONS: `--import=data:text/javascript,process.env.HTTPS_PROXY=process.env.https_proxy='${provider.url}'`,
      NODE_TLS_REJECT_UNAUTHORIZED: "0",
    };
    change(adapter);
  });
  w.write(join(w.home, "settings.toml"), `allow_hosts = ["localhost:${provider.port}"]`);
  const login = w.terminal(["auth", harness, ...flags], { env: { BROWSER: "true" } });
  await login.exited;
  expect(login.screen()).toContain("Stored the login");
  const file = join(w.home, "creds", harness, "default/account.json");
  const account = () => JSON.parse(readFileSync(file, "utf8"));
  const tokenPath = Object.keys(account().files).find((path) => path.endsWith(".json"))!;
  const stored = () => JSON.parse(atob(account().files[tokenPath]));
  const store = (tree: object) =>
    w.write(
      file,
      JSON.stringify({
        ...account(),
        files: { ...account().files, [tokenPath]: btoa(JSON.stringify(tree)) },
      }),
    );
  /** The token with which the harness asks the model, in a repository of its own. */
  const tokenUsed = async (repository: string, ...args: string[]) => {
    const { requests } = provider.state;
    requests.length = 0;
    const terminal = w.terminal([harness, "-p", "Hello", ...args], { cwd: w.makeRepo(repository, {}) });
    const asked = () => requests.find((request) => /completions|messages/.test(request));
    await expect.poll(() => Boolean(asked()) || `${requests}\n${terminal.screen()}`, PATIENCE).toBe(true);
    // It would go on trying, since the provider has no model.
    await w.ok(["s", "down"], { cwd: join(w.dir, repository) });
    return asked()?.split(" ").at(-1);
  };
  return { provider, stored, store, tokenUsed };
}

test.each(["mainland-cn", "global"])(
  "kimi's %s login serves a session, and is renewed before it is due there",
  async (region) => {
    const { provider, stored, store, tokenUsed } = await setUp(
      "kimi",
      (adapter) => {
        adapter.auth.args = ["login", "--region", region];
        // The gateway reads what goes to a provider's address, so that one cannot be kimi's proxy too.
        for (const one of adapter.providers) one["base-url"] = "http://127.0.0.1:9";
        for (const one of adapter.auth.held) one.urls = ["http://127.0.0.1:9"];
      },
      "--inside",
    );
    expect(await tokenUsed("first")).toBe("access-2");
    store({ ...stored(), expires_at: Math.round(Date.now() / 1000 + 0.55 * stored().expires_in) });
    expect(await tokenUsed("second")).toBe("access-3");
    expect(provider.state).toMatchObject({ issued: 3, reused: 0 });
  },
);

/** What omp's /login would have saved. */
const SAVE_LOGINS = `bun -e 'const db = new (require("bun:sqlite").Database)(process.env.HOME + "/.omp/agent/agent.db");
  const insert = "INSERT INTO auth_credentials (provider, credential_type, data) VALUES (?, ?, ?)";
  db.run(insert, ["anthropic", "api_key", JSON.stringify({ key: "key-1" })]);'`;

test("a key that omp's login saved in its database is stored, and serves a session from outside", async () => {
  const { stored, tokenUsed } = await setUp("omp", (adapter) => {
    adapter.auth.args = ["models"];
    adapter["token-probe"].run = `${SAVE_LOGINS}; ${adapter["token-probe"].run}`;
  });
  expect(stored()).toEqual({ anthropic: { id: 1, key: "key-1" } });
  expect(await tokenUsed("first", "--model", "anthropic/claude-sonnet-4-5")).toBe("key-1");
});

test.each([
  ["codex", "exec", "Hello"],
  ["opencode", "run", "--title", "t", "Hello"],
])("omh refreshes a login to an MCP server under a running %s", expectServerLoginRefreshed);
