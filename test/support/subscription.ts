import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { writeAtomic } from "../../src/core/files.ts";
import type { Script } from "../../src/guest/model/script.ts";
import { startModel } from "../../src/guest/model/server.ts";
import { type Prepare, result } from "../jobs/crew.ts";
import { openAiToken, startSubscriptionProvider } from "./subscription-provider.ts";
import { newWorld, type World } from "./world.ts";

const HOUR_MS = 3_600_000;

const KIMI_SETTINGS = `default_model = "kimi-code/standin"
[providers."managed:kimi-code"]
type = "kimi"
api_key = ""
base_url = "https://api.kimi.com/coding/v1"
oauth = { storage = "file", key = "oauth/kimi-code" }
[models."kimi-code/standin"]
provider = "managed:kimi-code"
model = "standin"
max_context_size = 200000`;

/** Each harness's own files, for a login whose access token ends in `access`. */
const LOGINS = {
  claude: (access: string, refreshToken: string, expiresAt: number) => ({
    ".claude/.credentials.json": {
      claudeAiOauth: {
        ...{ accessToken: `sk-ant-oat01-${access}`, refreshToken, expiresAt },
        refreshTokenExpiresAt: Date.now() + 720 * HOUR_MS,
        scopes: ["user:inference", "user:profile"],
      },
    },
  }),
  codex: (access: string, refresh_token: string, ends: number) => ({
    ".codex/auth.json": {
      auth_mode: "chatgpt",
      last_refresh: "2020-01-01T00:00:00Z",
      tokens: {
        id_token: openAiToken("login-s3cret-identity", ends),
        access_token: openAiToken(access, ends),
        ...{ refresh_token, account_id: "made-up" },
      },
    },
  }),
  opencode: (access: string, refresh: string, expires: number) => ({
    ".local/share/opencode/auth.json": {
      anthropic: { type: "api", key: "login-s3cret-of-anthropic" },
      deepseek: { type: "api", key: "login-s3cret-of-another" },
      openai: { type: "oauth", access: openAiToken(access, expires), refresh, expires, accountId: "made-up" },
    },
  }),
  gemini: (access_token: string, refresh_token: string, expiry_date: number) => ({
    ".gemini/oauth_creds.json": { access_token, refresh_token, expiry_date, token_type: "Bearer" },
    ".gemini/google_accounts.json": { active: "ada@example.com", old: [] },
  }),
  kimi: (access_token: string, refresh_token: string, ends: number) => ({
    ".kimi-code/credentials/kimi-code.json": {
      ...{ access_token, refresh_token, token_type: "Bearer", scope: "kimi-code" },
      ...{ expires_at: Math.round(ends / 1000), expires_in: 900 },
    },
    ".kimi-code/config.toml": KIMI_SETTINGS,
  }),
  omp: (access: string, refresh: string, expires: number) => ({
    ".omp/agent/omh-logins.json": {
      "openai-codex": { id: 1, access: openAiToken(access, expires), refresh, expires },
      anthropic: {
        id: 2,
        access: "sk-ant-oat01-login-s3cret",
        refresh: "login-s3cret-of-claude",
        expires: 1e12,
      },
    },
  }),
};

export type Subscribed = keyof typeof LOGINS;

/** A database that omp made, with the rows that its /login would have saved long ago. */
async function ompDatabase(world: World): Promise<Record<string, string>> {
  const logins = LOGINS.omp("login-s3cret-first", "login-s3cret-revoked", 1e12)[".omp/agent/omh-logins.json"];
  const save = `const db = new (require("bun:sqlite").Database)(process.env.HOME + "/.omp/agent/agent.db");
    for (const [provider, { id, ...data }] of Object.entries(await Bun.stdin.json()))
      db.run("INSERT INTO auth_credentials (id, provider, credential_type, data) VALUES (?, ?, ?, ?)",
        [id, provider, "oauth", JSON.stringify({ ...data, accountId: "made-up" })]);
    db.run("PRAGMA wal_checkpoint(TRUNCATE)");`;
  const script = `omp token openai-codex </dev/null &>/dev/null || :; bun -e '${save}'; base64 -w0 ~/.omp/agent/agent.db`;
  return { "/home/agent/.omp/agent/agent.db": await world.sh(script, [], { input: JSON.stringify(logins) }) };
}

/** A user with a subscription, whose every request to a provider's real host ends at a stand-in. */
export async function subscriber(
  harness: Subscribed,
  script: Script,
  { flags = [], prepare }: { flags?: string[]; prepare?: Prepare } = {},
) {
  const [world, model] = [newWorld(), await startModel(script)];
  onTestFinished(() => model.close());
  await prepare?.(world);
  // The image is built before there is a proxy.
  await world.ok(["agent", "start", "rex", "--runtime", harness, "--policy", "read-only", ...flags]);
  await world.ok([harness, "--", "--version"]);
  const { proxyUrl, certificate, received, renewals } = await startSubscriptionProvider(model.url);
  world.env.SSL_CERT_FILE = join(world.dir, "provider.pem");
  world.write(world.env.SSL_CERT_FILE, certificate);
  for (const name of Object.keys(world.env)) if (/_proxy$/i.test(name)) delete world.env[name];
  world.env.https_proxy = proxyUrl;
  const database = harness === "omp" ? await ompDatabase(world) : {};
  await world.ok(["s", "rm", "--yes"]);

  const file = join(world.home, "creds", harness, "default/account.json");
  /** It is written as omh 0.1 wrote it, unless `inside` is given. */
  function store({
    access = "login-s3cret-access",
    refresh = "login-s3cret-refresh",
    hours = 8,
    ends = Date.now() + hours * HOUR_MS,
    ...more
  }: Stored = {}) {
    const files = Object.entries(LOGINS[harness](access, refresh, ends)).map(([path, content]) => [
      `/home/agent/${path}`,
      btoa(typeof content === "string" ? content : JSON.stringify(content)),
    ]);
    const account = { format: 1, savedAt: "2026-01-01T00:00:00.000Z", ...more };
    writeAtomic(file, JSON.stringify({ ...account, files: { ...database, ...Object.fromEntries(files) } }));
  }
  store();
  return {
    ...{ world, model, received, renewals, store },
    spent: () => renewals.map(({ token }) => token),
    stored: () =>
      Object.values<string>(JSON.parse(readFileSync(file, "utf8")).files)
        .map(atob)
        .join(),
    asked: () => model.requests.filter(({ tools }) => tools.length > 0),
  };
}

interface Stored {
  access?: string;
  refresh?: string;
  hours?: number;
  ends?: number;
  inside?: boolean;
}

// The pattern is written so that it does not find itself in the harness's transcript.
export const SEARCH = `{ cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; grep -rsah -D skip 'login-s3cre[t]' /work /home /omh /tmp; } 2>/dev/null |
  grep -ao 'login-s3cre[t]' | wc -l | sed 's/^/tokens found: /'`;

export async function expectLoginOutside(harness: Subscribed, ...flags: string[]) {
  const { world, asked, spent } = await subscriber(harness, [{ shell: SEARCH }, result("approved", "Fine")], {
    flags,
  });
  expect(await world.json(["agent", "ask", "rex", "Look around"])).toMatchObject({
    state: "succeeded",
    seat: true,
  });
  expect(asked().at(-1)?.text).toContain("tokens found: 0");
  for (const { headers } of asked()) expect(headers.authorization).toMatch(/^Bearer \S*login-s3cret-access$/);
  expect(spent()).toEqual([]);
}

/**
 * In an ordinary session, the real harness works on a login that is renewed between two of its requests, and
 * then searches its sandbox. `more` is what else the agent runs then.
 */
export async function expectRenewedOutside(harness: Subscribed, args: string[], more = "") {
  const subscription = await subscriber(harness, [
    { shell: "until [ -e renewed ]; do sleep 0.1; done" },
    { shell: `${SEARCH}\n${more}` },
    { say: "All done" },
  ]);
  const { world, asked, store, stored, spent, renewals } = subscription;
  store({ inside: false });
  let ending: unknown;
  const turn = world.omh([harness, ...args]).then((ended) => (ending = ended));
  await expect.poll(() => ending ?? asked().length, { timeout: 120_000 }).toBeTruthy();
  expect(ending).toBeUndefined();
  store({ inside: false, hours: 0.1 });
  await expect.poll(stored).toContain("login-s3cret-renewed-1");
  await world.sh("sleep 0.3; touch renewed");
  const { stdout, stderr } = await turn;
  expect(stdout, stderr).toContain("All done");

  const tokens = asked().map(({ headers }) => headers.authorization?.replace(/.*login-s3cret-/, ""));
  expect(tokens).toEqual(["access", "renewed-1", "renewed-1"]);
  expect(asked().at(-1)?.text).toContain("tokens found: 0");
  expect(spent()).toEqual(["login-s3cret-refresh"]);
  expect(renewals[0]?.headers["user-agent"] ?? "").not.toMatch(/curl/);
  return { ...subscription, stderr };
}

/** The harness is refused once, and each place that a user looks says so. */
export async function expectRefusalReported(harness: Subscribed) {
  const { world, store, spent } = await subscriber(harness, []);
  store({ inside: false, hours: -1, refresh: "login-s3cret-revoked" });
  const { stderr } = await world.omh([harness, "--", "--version"]);
  expect(stderr).toContain(`${harness}'s login default was refused renewal`);
  expect(stderr).toContain(`Log in again: omh auth ${harness} default`);
  const status = await world.ok(["auth", "status", harness]);
  expect(status).toContain("was refused renewal");
  expect(stderr + status).not.toContain("login-s3cret");
  expect(new Set(spent())).toEqual(new Set(["login-s3cret-revoked"]));
}
