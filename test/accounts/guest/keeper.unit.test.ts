import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { parse, stringify } from "smol-toml";
import { expect, onTestFinished, test, vi } from "vitest";
import { type Account, accountIn, accountStore } from "../../../src/accounts/guest/account.ts";
import { Keeper } from "../../../src/accounts/guest/keeper.ts";
import type { KeptLogin } from "../../../src/accounts/guest/kept.ts";
import type { Refresh } from "../../../src/accounts/guest/refresh.ts";
import { tokensStore } from "../../../src/gateway/guest/tokens.ts";
import { startProvider } from "../../support/oauth.ts";
import { newWorld } from "../../support/world.ts";

const HOUR = 3_600_000;
const PATH = "/home/agent/.harness/login.json";
const REFRESH = { form: true, body: {}, save: {}, token: "main.refresh", expires: "main.expires" };

const login = (number: number, expires = Date.now() + HOUR, more = {}) => ({
  main: { access: `access-${number}`, refresh: `refresh-${number}`, expires, ...more },
});
const byRequest = (url: string, table = "main"): Refresh => ({
  ...{ ...REFRESH, url: `${url}/token`, token: `${table}.refresh`, expires: `${table}.expires` },
  save: { [`${table}.access`]: "access_token", [`${table}.expires`]: "expires_at" },
});

function setUp(first: object, kept: Partial<KeptLogin> = {}) {
  const w = newWorld();
  const folder = join(w.dir, "account");
  const store = (tree: object, more: Partial<Account> = {}) =>
    accountStore.write(join(folder, "account.json"), {
      savedAt: "first",
      ...more,
      files: { [PATH]: btoa(JSON.stringify(tree)), ...more.files },
    });
  store(first);
  const session = (name: string, own: Partial<KeptLogin> = {}) => {
    const home = join(w.dir, name);
    mkdirSync(home, { recursive: true });
    const held = [{ token: "main.access", urls: ["https://api.test"], calls: [] }];
    const account = {
      folder,
      tokens: [PATH],
      refresh: [],
      inside: false,
      held,
      seed: "",
      claims: [],
      ...kept,
      ...own,
    };
    const gatewayFile = `${home}.tokens.json`;
    const keeper = new Keeper({ home, record: `${home}.json`, gatewayFile, logins: { account } });
    const file = PATH.replace("/home/agent", home);
    return {
      ...{ home, file, keeper },
      step: () => keeper.step({ patient: false }),
      held: () => JSON.parse(readFileSync(file, "utf8")),
      told: () => tokensStore.read(gatewayFile)?.tokens["login.json:main.access"],
      save: (tree: object | string) => w.write(file, typeof tree === "string" ? tree : JSON.stringify(tree)),
    };
  };
  const stored = () => JSON.parse(atob(accountIn(folder)!.files![PATH]!));
  return { w, folder, session, store, stored, faults: () => Object.values(accountIn(folder)?.faults ?? {}) };
}

function fakeClock(): (ms: number) => void {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  return (ms) => vi.setSystemTime(Date.now() + ms);
}

test("four sessions that are due at once spend the token once, and only their gateways get the next", async () => {
  const provider = await startProvider();
  const { session, stored } = setUp(login(1, Date.now()), { refresh: [byRequest(provider.url)] });
  const sessions = ["a", "b", "c", "d"].map((name) => session(name));
  await Promise.all(sessions.map(({ step }) => step()));
  expect(provider.state).toMatchObject({ issued: 2, reused: 0 });
  expect(stored().main).toMatchObject({ access: "access-2", refresh: "refresh-2" });
  for (const { held, told } of sessions) {
    expect(JSON.stringify(held())).not.toMatch(/access-|refresh-/);
    expect(told()).toMatchObject({ key: "access-2", urls: ["https://api.test"] });
  }
});

test("a harness's renewal is stored whole, though one of its dates is earlier, and never in a session's home", async () => {
  const next = login(2, Date.now() + 8 * HOUR, { refreshTokenExpiresAt: Date.now() + 99 * HOUR });
  const run = `jq -e '.main.expires < now * 1000' ~/.harness/login.json && echo '${JSON.stringify(next)}' >~/.harness/login.json; sleep 600`;
  const first = login(1, Date.now() + 60_000, { refreshTokenExpiresAt: Date.now() + 100 * HOUR });
  const { session, stored } = setUp(first, { refresh: [{ ...REFRESH, run }] });
  const { step, home } = session("a");
  await step();
  expect(stored()).toEqual(next);
  expect(() => execFileSync("grep", ["-rqE", "(access|refresh)-", home])).toThrow();
});

test.for([
  ["echo 'refresh-1 got invalid_grant'", { reason: "(a token) got invalid_grant", isFinal: true }, 1],
  ["echo {} >~/.harness/login.json", { reason: "the provider refused its refresh token", isFinal: true }, 1],
  ["echo No route to host >&2", { reason: "No route to host", isFinal: false }, 2],
] as const)(
  "a renewal that ends in `%s` is recorded, and repeated only if that may help",
  async ([end, fault, tries]) => {
    const first = login(1, Date.now());
    const { w, session, stored, faults } = setUp(first);
    const count = join(w.dir, "count");
    const { step, told } = session("a", { refresh: [{ ...REFRESH, run: `echo >>${count}; ${end}` }] });
    const wait = fakeClock();
    for (const ms of [0, 0, HOUR]) {
      wait(ms);
      await step();
    }
    expect([stored(), faults(), told()?.fault]).toEqual([first, [fault], fault]);
    expect(readFileSync(count, "utf8")).toHaveLength(tries);
  },
);

test("a login that its provider refuses does not hold up another, and a renewal clears its fault", async () => {
  const { url } = await startProvider();
  const dead = { access: "access-0", refresh: "dead", expires: Date.now() };
  const refresh = [byRequest(url, "other"), byRequest(url)];
  const { session, stored, store, faults, folder } = setUp(
    { other: dead, ...login(1, Date.now()) },
    { refresh },
  );
  const { step } = session("a");
  await step();
  expect(stored()).toMatchObject({ other: { refresh: "dead" }, main: { refresh: "refresh-2" } });
  expect(faults()).toEqual([{ reason: `${new URL(url).host} answered 400 (invalid_grant)`, isFinal: true }]);
  store({ other: { ...dead, refresh: "refresh-2" } }, { faults: accountIn(folder)?.faults });
  await step();
  expect([stored().other.refresh, faults()]).toEqual(["refresh-3", []]);
});

test("sessions refresh an MCP login once between them, and only for a server that they have", async () => {
  const provider = await startProvider();
  const due = { access: "access-1", refresh: "refresh-1", expires: Date.now() };
  const refreshOf = (key: string): Refresh => ({
    ...{ ...byRequest(provider.url), entry: [key], token: "refresh", expires: "expires" },
    save: { access: "access_token", expires: "expires_at" },
  });
  const { session, store, stored } = setUp({}, { inside: true, servers: ["docs.v2"] });
  const servers = { other: refreshOf("other|1"), "docs.v2": refreshOf("docs.v2|2") };
  store({ "other|1": due, "docs.v2|2": due }, { servers });
  const sessions = ["a", "b", "c"].map((name) => session(name));
  await Promise.all(sessions.map(({ step }) => step()));
  expect(stored()).toMatchObject({ "other|1": due, "docs.v2|2": { refresh: "refresh-2" } });
  for (const { held } of sessions) {
    expect(held()["docs.v2|2"].access).toBe("access-2");
    expect(JSON.stringify(held())).not.toContain("refresh-");
  }
  expect(provider.state).toMatchObject({ issued: 2, reused: 0 });
});

test("a login's other files are placed without their secrets, and only what was added is taken back", async () => {
  const [settings, other] = ["/home/agent/config.toml", "/home/agent/other.yaml"];
  const { w, session, store, folder } = setUp(login(1), { settings });
  const { home, step } = session("a");
  const own = { theme: "dark", hooks: [{ event: "Stop" }], providers: { mine: { url: "here" } } };
  w.write(join(home, "config.toml"), stringify(own));
  const found = async () => {
    await step();
    return parse(readFileSync(join(home, "config.toml"), "utf8"));
  };
  for (const region of ["east", "west"]) {
    const provider = { url: region, key: "names/a-file", api_key: "s3cret" };
    const text = stringify({ hooks: own.hooks, providers: { [region]: provider } });
    store(login(1), { savedAt: region, files: { [settings]: btoa(text), [other]: btoa("pass: s3cret") } });
    const placed = { ...provider, api_key: expect.stringMatching(/^omh-placeholder-/) };
    expect(await found()).toEqual({ ...own, providers: { ...own.providers, [region]: placed } });
    expect(existsSync(join(home, "other.yaml"))).toBe(false);
  }
  rmSync(join(folder, "account.json"));
  expect(await found()).toEqual(own);
});

test.for([true, false])(
  "nothing in a home replaces the stored login, and a broken one is mended (%s)",
  async (inside) => {
    const first = login(1);
    const { session, stored, folder } = setUp(first, { inside });
    const { step, save, held, file, told } = session("a");
    await step();
    const given = held();
    save(login(9, Date.now() + 9 * HOUR));
    await step();
    expect([stored(), told()?.key]).toEqual([first, "access-1"]);

    const texts = [
      "",
      "{",
      "{}",
      "null",
      "[]",
      JSON.stringify(login(1, HOUR, { refresh: "x".repeat(1 << 20) })),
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
      expect([stored(), held()]).toEqual([first, given]);
    }
  },
);

test("a file that is half written is left to its writer, and a linked folder is not followed", async () => {
  const { session, folder, store } = setUp(login(1));
  const { step, save, keeper, file, home, told } = session("a");
  await step();
  save('{"mai');
  fakeClock();
  await keeper.step();
  expect(readFileSync(file, "utf8")).toBe('{"mai');
  rmSync(join(home, ".harness"), { recursive: true });
  symlinkSync(folder, join(home, ".harness"));
  store(login(2));
  await expect(step()).rejects.toThrow("not a plain file or folder");
  expect([readdirSync(folder), told()?.key]).toEqual([["account.json"], "access-2"]);
});

test("a session follows its account outside and away, and is never brought inside by it", async () => {
  const { session, store, folder } = setUp(login(1));
  const [inside, outside] = [session("a", { inside: true }), session("b")];
  const accessTokens = async () => {
    for (const { step } of [inside, outside]) await step();
    return [inside, outside].map(({ held }) => held().main.access.replace(/^omh-placeholder.*/, "none"));
  };
  store(login(2), { savedAt: "second", inside: true });
  expect(await accessTokens()).toEqual(["access-2", "none"]);
  store(login(3), { savedAt: "third", inside: false });
  expect(await accessTokens()).toEqual(["none", "none"]);
  rmSync(join(folder, "account.json"));
  await inside.step();
  expect([existsSync(inside.file), inside.told()]).toEqual([false, undefined]);
});

test("the tokens that omh 0.1 gave a home are taken out of it", async () => {
  const whole = { ...login(1), unheld: { key: "s3cret" } };
  const { w, session } = setUp(whole);
  const placed = { [PATH]: { version: "any", keys: Object.keys(whole) } };
  w.write(
    join(w.dir, "a.json"),
    JSON.stringify({ format: 1, given: { account: { savedAt: "first", placed } } }),
  );
  const { save, step, held } = session("a");
  save({ ...whole, own: 1 });
  await step();
  expect(Object.keys(held())).toEqual(["own", "main"]);
  expect(JSON.stringify(held())).not.toMatch(/access-|refresh-/);
});
