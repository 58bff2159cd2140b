import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { loginTokens } from "../../src/accounts/logins.ts";
import { findRepo } from "../../src/git/repo.ts";
import { serverTokens } from "../../src/harness/server-tokens.ts";
import { loadProfile } from "../../src/profile/profile.ts";
import { newWorld } from "../support/world.ts";

function worldInProcess() {
  const world = newWorld();
  vi.stubEnv("OMH_HOME", world.home);
  onTestFinished(() => void vi.unstubAllEnvs());
  return { world, repo: findRepo(world.repo) };
}

test("a login's tokens are found in JSON and in a database, and a JWT counts by its signature", () => {
  const { world, repo } = worldInProcess();
  const files = {
    "/a.json": btoa(JSON.stringify({ tokens: { id_token: "eyHead.body.signature", plan: "pro" } })),
    "/agent.db": btoa('SQLite\0\x01{"access":"first-1","type":"oauth"}\0\x02{"access":"second-2"}'),
  };
  const account = { format: 1, files, savedAt: "" };
  world.write(join(world.home, "creds/omp/work/account.json"), JSON.stringify(account));
  expect(Object.values(loginTokens(repo, "omp", "work"))).toEqual(["signature", "first-1", "second-2"]);
  expect(loginTokens(repo, "omp", undefined)).toEqual({});
});

test("a token written into an MCP server is found wherever it is given, and settings are not", () => {
  const { world, repo } = worldInProcess();
  const env = {
    GH_TOKEN: "made-up-1",
    MAX_TOKENS: "10000000",
    KEY_FILE: "/etc/keys",
    API_KEY: "${UNSET:-none}",
  };
  const mcpServers = {
    local: {
      command: "run",
      args: ["--api-key", "made-up-2", "--auth=made-up-3", "--project", "storefront"],
      env,
    },
    far: {
      type: "http",
      url: "https://a.test/?key=made-up-4",
      headers: { Authorization: "Bearer made-up-5" },
    },
  };
  world.write(join(world.home, "mcp.json"), JSON.stringify({ mcpServers }));
  expect(serverTokens(loadProfile(repo))).toEqual({
    local_GH_TOKEN: "made-up-1",
    local_api_key: "made-up-2",
    local_auth: "made-up-3",
    far_key: "made-up-4",
    far_Authorization: "Bearer made-up-5",
  });
});

test("a commit that holds a server's token is refused", async () => {
  const world = newWorld();
  const mcpServers = { docs: { command: "true", env: { API_TOKEN: "made-up-6f1e" } } };
  world.write(join(world.home, "mcp.json"), JSON.stringify({ mcpServers }));
  await world.sh("echo made-up-6f1e >notes.txt");
  const { code, stderr } = await world.omh(["s", "commit", "-m", "Notes"]);
  expect([code, stderr]).toEqual([1, expect.stringContaining("docs_API_TOKEN")]);
});
