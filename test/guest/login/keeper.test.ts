import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { parse, stringify } from "smol-toml";
import { expect, onTestFinished, test, vi } from "vitest";
import { accountStore } from "../../../src/guest/login/account.ts";
import { Keeper } from "../../../src/guest/login/keeper.ts";
import type { Refresh } from "../../../src/guest/login/refresh.ts";
import { renewed } from "../../../src/guest/login/tokens.ts";
import { loadAdapter } from "../../../src/harness/adapter.ts";
import { startProvider } from "../../support/oauth.ts";
import { newWorld } from "../../support/world.ts";

const HOUR = 3_600_000;
const jwt = (ends: number) =>
  `eyJ9.${Buffer.from(JSON.stringify({ exp: Math.round(ends / 1000) })).toString("base64url")}.x`;
const claude = (refreshToken: string, expiresAt: number) => ({
  claudeAiOauth: { accessToken: "a", refreshToken, expiresAt },
});

function setUp(login: object, harness = "claude", url?: string, vary = (one: Refresh) => [one]) {
  const w = newWorld();
  const { token, auth } = loadAdapter(harness);
  const [path, folder] = [token[0]!, join(w.dir, "account")];
  const store = (tree: object, savedAt: string) =>
    accountStore.write(join(folder, "account.json"), {
      savedAt,
      files: { [path]: btoa(JSON.stringify(tree)) },
    });
  store(login, "first");
  const refresh = url ? auth.refresh.flatMap((one) => vary({ ...one, url })) : [];
  const session = (name: string) => {
    const home = join(w.dir, name);
    mkdirSync(home, { recursive: true });
    const keeper = new Keeper({
      home,
      record: `${home}.json`,
      logins: { account: { folder, tokens: token, refresh } },
    });
    const file = path.replace("/home/agent", home);
    return {
      ...{ home, file, keeper },
      step: () => keeper.step({ patient: false }),
      held: () => JSON.parse(readFileSync(file, "utf8")),
      save: (tree: object | string) => w.write(file, typeof tree === "string" ? tree : JSON.stringify(tree)),
    };
  };
  const stored = () => JSON.parse(atob(accountStore.read(join(folder, "account.json"))!.files![path]!));
  return { folder, session, store, stored };
}

test.each([
  ["claude", claude("refresh-1", Date.now())],
  ["codex", { OPENAI_API_KEY: null, tokens: { access_token: jwt(Date.now()), refresh_token: "refresh-1" } }],
  ["opencode", { openai: { type: "oauth", access: "a", refresh: "refresh-1", expires: Date.now() } }],
])("four %s sessions that are due at once spend the token once", async (harness, login) => {
  const provider = await startProvider();
  const { session, stored } = setUp(login, harness, `${provider.url}/token`);
  const sessions = ["a", "b", "c", "d"].map(session);
  await Promise.all(sessions.map(({ step }) => step()));
  expect(provider.state).toMatchObject({ issued: 2, reused: 0 });
  expect(JSON.stringify(stored())).toMatch(/access-2.*refresh-2/);
  for (const { held } of sessions) expect(held()).toEqual(stored());
});

test("sessions refresh an MCP login once between them, and only for a server that they have", async () => {
  const [w, provider] = [newWorld(), await startProvider()];
  const [path, folder] = ["/home/agent/tokens.json", join(w.dir, "account")];
  const due = { refresh: "refresh-1", expires: Date.now() };
  const refreshOf = (key: string): Refresh => ({
    ...{ url: `${provider.url}/token`, form: true, body: {}, entry: [key] },
    ...{ token: "refresh", expires: "expires", save: { expires: "expires_at" } },
  });
  accountStore.write(join(folder, "account.json"), {
    savedAt: "first",
    files: { [path]: btoa(JSON.stringify({ "other|1": due, "docs.v2|2": due })) },
    servers: { other: refreshOf("other|1"), "docs.v2": refreshOf("docs.v2|2") },
  });
  const logins = { servers: { folder, tokens: [path], refresh: [], servers: ["docs.v2"] } };
  const session = async (name: string) => {
    const home = join(w.dir, name);
    mkdirSync(home);
    await new Keeper({ home, record: `${home}.json`, logins }).step({ patient: false });
    return JSON.parse(readFileSync(join(home, "tokens.json"), "utf8"));
  };
  for (const held of await Promise.all(["a", "b", "c"].map(session)))
    expect(held).toMatchObject({ "other|1": due, "docs.v2|2": { refresh: "refresh-2" } });
  expect(provider.state).toMatchObject({ issued: 2, reused: 0 });
});

test("a login that includes the harness's settings adds to a session's, and takes back only its own", async () => {
  const w = newWorld();
  const [path, folder, file] = [
    "/home/agent/config.toml",
    join(w.dir, "account"),
    join(w.repo, "config.toml"),
  ];
  const own = { theme: "dark", hooks: [{ event: "Stop" }], providers: { mine: { url: "here" } } };
  w.write(file, stringify(own));
  const logins = { account: { folder, tokens: [], refresh: [], settings: path } };
  const held = async () => {
    await new Keeper({ home: w.repo, record: join(w.dir, "record.json"), logins }).step();
    return parse(readFileSync(file, "utf8"));
  };
  for (const region of ["east", "west"]) {
    const providers = { [region]: { url: region } };
    const files = { [path]: btoa(stringify({ hooks: own.hooks, providers })) };
    accountStore.write(join(folder, "account.json"), { savedAt: region, files });
    expect(await held()).toEqual({ ...own, providers: { ...own.providers, ...providers } });
  }
  rmSync(join(folder, "account.json"));
  expect(await held()).toEqual(own);
});

test("a login that its provider refuses does not hold up another in the same file", async () => {
  const provider = await startProvider();
  const login = (refresh: string) => ({ type: "oauth", access: "a", refresh, expires: Date.now() });
  const both = { anthropic: login("dead"), openai: login("refresh-1") };
  const { session, stored } = setUp(both, "opencode", `${provider.url}/token`, (openai) => [
    { ...openai, token: "anthropic.refresh", expires: "anthropic.expires", save: {} },
    openai,
  ]);
  await session("a").step();
  expect(stored()).toMatchObject({ anthropic: { refresh: "dead" }, openai: { refresh: "refresh-2" } });
});

test("when two harnesses refresh by themselves, the one that lost gets the winner's tokens", async () => {
  const { session, stored } = setUp(claude("old", HOUR));
  const [winner, loser] = [session("a"), session("b")];
  for (const one of [winner, loser]) await one.step();
  winner.save(claude("new", 2 * HOUR));
  loser.save(claude("", 0));
  for (const one of [loser, winner, loser]) await one.step();
  for (const login of [winner.held(), loser.held(), stored()]) expect(login).toEqual(claude("new", 2 * HOUR));
});

test("a renewal made while nothing watched is taken at the next start, and an older one is not", async () => {
  const { session, stored } = setUp(claude("old", HOUR));
  for (const name of ["a", "b"]) await session(name).step();
  session("a").save(claude("newest", 3 * HOUR));
  session("b").save(claude("newer", 2 * HOUR));
  for (const name of ["a", "b"]) await session(name).step();
  expect([stored(), session("b").held()]).toEqual([claude("newest", 3 * HOUR), claude("newest", 3 * HOUR)]);
});

test("whatever is not a login never replaces the stored one, and the home is mended", async () => {
  const login = claude("good", HOUR);
  const { session, stored, folder } = setUp(login);
  const { step, save, held, file } = session("a");
  await step();
  const texts = [
    "",
    "{",
    "{}",
    "null",
    "[]",
    JSON.stringify(claude(" ", 2 * HOUR)),
    JSON.stringify(claude("x".repeat(1 << 20), 2 * HOUR)),
  ];
  const accidents = [
    ...texts.map((text) => () => save(text)),
    () => {},
    () => execFileSync("mkfifo", [file]),
    () => symlinkSync(join(folder, "account.json"), file),
  ];
  for (const accident of accidents) {
    rmSync(file);
    accident();
    await step();
    expect([stored(), held()]).toEqual([login, login]);
  }
});

test("a file that is half written is left to its writer, and a linked folder is not followed", async () => {
  const { session, folder } = setUp(claude("good", HOUR));
  const { step, save, keeper, file, home } = session("a");
  await step();
  save('{"claudeAi');
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  await keeper.step();
  expect(readFileSync(file, "utf8")).toBe('{"claudeAi');
  rmSync(join(home, ".claude"), { recursive: true });
  symlinkSync(folder, join(home, ".claude"));
  await expect(step()).rejects.toThrow("not a plain file or folder");
  expect(readdirSync(folder)).toEqual(["account.json"]);
});

test("a new login replaces a session's, however fresh, and a removed one leaves the home", async () => {
  const { session, store, stored, folder } = setUp(claude("old", HOUR));
  const { step, save, held, file } = session("a");
  await step();
  store(claude("other", HOUR), "second");
  save(claude("renewed", 9 * HOUR));
  await step();
  expect([stored(), held()]).toEqual([claude("other", HOUR), claude("other", HOUR)]);
  rmSync(join(folder, "account.json"));
  await step();
  expect(existsSync(file)).toBe(false);
});

test("a session can change a login's tokens and dates, and nothing else", () => {
  const stored = { main: { type: "oauth", url: "https://one", access: "a", expires: 1 } };
  const anything = fc.dictionary(
    fc.constantFrom("type", "url", "access", "expires", "more", "__proto__"),
    fc.jsonValue(),
  );
  fc.assert(
    fc.property(anything, anything, (top, inner) => {
      const result = renewed(stored, { ...top, main: { access: "b", ...inner } });
      const main = { ...stored.main, access: expect.stringMatching(/^\S+$/), expires: expect.any(Number) };
      expect(result ?? stored).toEqual({ main });
    }),
    { seed: 7 },
  );
});
