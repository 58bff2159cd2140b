import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { baseUrlFor, namedBaseUrls } from "../../src/accounts/base-url.ts";
import type { Secret } from "../../src/accounts/capture.ts";
import { chooseCredential } from "../../src/accounts/credential.ts";
import { accountFolder, changeAccount } from "../../src/accounts/store.ts";
import { startModel } from "../../src/guest/model/server.ts";
import { loadAdapter } from "../../src/harness/adapter.ts";
import { failure } from "../support/refusals.ts";
import { newWorld } from "../support/world.ts";

const [USUAL, OTHER] = ["https://api.anthropic.com", "https://router.test/anthropic"];
const SUBSCRIPTION = { variable: "CLAUDE_CODE_OAUTH_TOKEN", value: "sk-ant-oat01-made-up" };
const OWN_KEY = { variable: "ANTHROPIC_API_KEY", value: "sk-ant-api03-made-up" };
const OTHERS_KEY = { variable: "ANTHROPIC_API_KEY", value: "router-made-up" };
const PAIR = { ANTHROPIC_BASE_URL: OTHER, ANTHROPIC_AUTH_TOKEN: "of-the-shell" };
const URL_ALONE = { ANTHROPIC_BASE_URL: OTHER };

type Variables = Record<string, string>;

function claudeIn(shell: Variables) {
  vi.stubEnv("OMH_HOME", newWorld().home);
  onTestFinished(() => void vi.unstubAllEnvs());
  const adapter = loadAdapter("claude");
  for (const name of ["ANTHROPIC_BASE_URL", ...adapter.providers.flatMap(({ keys }) => keys)])
    vi.stubEnv(name, shell[name]);
  return adapter;
}

async function launch(stored: Secret | undefined, shell: Variables, account?: string, settings = {}) {
  const adapter = claudeIn(shell);
  await changeAccount(accountFolder("claude", "default"), () => stored);
  const named = namedBaseUrls(adapter, settings);
  const { keys = [], baseUrls, notices } = chooseCredential(adapter, { account, required: true, named });
  const sent = keys.map(({ value, baseUrl }) => `${value} to ${baseUrl}`).join();
  return { sent, inside: baseUrls.ANTHROPIC_BASE_URL, said: notices?.join("\n") };
}

test.for<[string, Secret | undefined, Variables, string]>([
  ["the shell's pair comes before a subscription", { key: SUBSCRIPTION }, PAIR, `of-the-shell to ${OTHER}`],
  ["and before a key", { key: OWN_KEY, baseUrl: USUAL }, PAIR, `of-the-shell to ${OTHER}`],
  [
    "a subscription ignores an address",
    { key: SUBSCRIPTION },
    URL_ALONE,
    `${SUBSCRIPTION.value} to ${USUAL}`,
  ],
  [
    "so does one in the shell, whatever its variable",
    undefined,
    { ...PAIR, ANTHROPIC_AUTH_TOKEN: SUBSCRIPTION.value },
    `${SUBSCRIPTION.value} to ${USUAL}`,
  ],
  [
    "Claude Code's order holds",
    undefined,
    { ...PAIR, ANTHROPIC_API_KEY: "second", CLAUDE_CODE_OAUTH_TOKEN: "third" },
    `of-the-shell to ${OTHER}`,
  ],
  ["a key keeps its host", { key: OTHERS_KEY, baseUrl: OTHER }, {}, `router-made-up to ${OTHER}`],
  [
    "and pays where the shell names it",
    { key: OTHERS_KEY, baseUrl: OTHER },
    PAIR,
    `router-made-up to ${OTHER}`,
  ],
  ["an older key of the provider's goes there", { key: OWN_KEY }, {}, `${OWN_KEY.value} to ${USUAL}`],
])("%s", async ([, stored, shell, sent]) => {
  const found = await launch(stored, shell);
  expect(found.sent).toBe(sent);
  expect(found.inside ?? USUAL).toBe(sent.split(" ").at(-1));
  expect(found.said?.includes("model requests go to router.test")).toBe(sent.endsWith(OTHER));
});

test("an account that is chosen goes to its own host, and the launch says what it passed over", async () => {
  for (const stored of [{ key: OWN_KEY, baseUrl: USUAL }, { files: { "/home/agent/a.json": "" } }]) {
    const { inside, said } = await launch(stored, PAIR, "default");
    expect(inside).toBe(USUAL);
    expect(said).toContain("ANTHROPIC_BASE_URL (router.test) is not used");
  }
});

test("the shell's key goes to the shell's address, and not to the one in [env]", async () => {
  const settings = { ANTHROPIC_BASE_URL: "https://settings.test" };
  expect((await launch(undefined, PAIR, undefined, settings)).sent).toBe(`of-the-shell to ${OTHER}`);
});

test.for<[Secret, Variables, string]>([
  [
    { key: OWN_KEY, baseUrl: USUAL },
    URL_ALONE,
    "is for api.anthropic.com, and ANTHROPIC_BASE_URL names router",
  ],
  [{ key: OWN_KEY }, URL_ALONE, "was stored without its host, and ANTHROPIC_BASE_URL names router.test"],
  [{ key: OTHERS_KEY }, {}, "was stored without its host, and it does not look like"],
])("a launch that could send %j to the wrong host stops", async ([stored, shell, message]) => {
  await expect(launch(stored, shell)).rejects.toThrow(message);
});

test("a key is bound as it is stored, and a doubt is put to the user", () => {
  const bind = (key: typeof OWN_KEY, shell: Variables, given?: string, before?: Secret) => () => {
    const adapter = claudeIn(shell);
    const named = namedBaseUrls(adapter, {});
    return baseUrlFor(adapter, key, { given, named, before: before && { ...before, savedAt: "" } });
  };
  const earlier = { key: OTHERS_KEY, baseUrl: OTHER };
  expect(bind(OTHERS_KEY, URL_ALONE)()).toBe(OTHER);
  expect(bind(OTHERS_KEY, {}, undefined, earlier)()).toBe(OTHER);
  expect(bind(OWN_KEY, PAIR)()).toBe(USUAL);
  expect(bind(SUBSCRIPTION, URL_ALONE)()).toBe(USUAL);
  expect(bind(OTHERS_KEY, PAIR)).toThrow(failure("usage", "cannot tell"));
  expect(bind(OWN_KEY, {}, undefined, earlier)).toThrow(failure("usage", "cannot tell"));
  expect(bind(SUBSCRIPTION, {}, OTHER)).toThrow(failure("usage", "api.anthropic.com alone"));
  for (const given of ["", "router.test", "ftp://router.test", "https://ada:pw@router.test"])
    expect(bind(OWN_KEY, {}, given)).toThrow("http or https address");
});

test("--import takes no key to the usual provider that the harness sends elsewhere", async () => {
  const w = newWorld();
  const put = (path: string, text: string) => w.write(join(w.userHome, path), text);
  const stored = (harness: string) =>
    JSON.parse(readFileSync(join(w.home, "creds", harness, "default/account.json"), "utf8"));
  put(".codex/auth.json", '{"OPENAI_API_KEY":"sk-made-up"}');
  put(".codex/config.toml", `[model_providers.relay]\nbase_url = "${OTHER}"`);
  expect((await w.omh(["auth", "codex", "--import"])).stderr).toContain("router.test or api.openai.com");
  await w.ok(["auth", "codex", "--import", "--base-url", OTHER]);
  expect(stored("codex").baseUrl).toBe(OTHER);
  expect(await w.ok(["auth", "edit", "codex", "--base-url", "https://moved.test"])).toContain(
    "for moved.test",
  );
  expect(stored("codex")).toMatchObject({ baseUrl: "https://moved.test", key: { value: "sk-made-up" } });

  put(".local/share/opencode/auth.json", '{"google":{"key":"relayed"},"openai":{"key":"direct"}}');
  put(".config/opencode/opencode.jsonc", `{"provider":{"google":{"options":{"baseURL":"${OTHER}"}}}}`);
  expect((await w.omh(["auth", "opencode", "--import"])).stderr).toContain("left out google");
  expect(Object.values<string>(stored("opencode").files).map(atob)).toEqual(['{"openai":{"key":"direct"}}']);
});

test("Claude Code sends the shell's host the shell's token alone, and an imported key keeps that host", async () => {
  const [w, model] = [newWorld(), await startModel([{ say: "Hello" }])];
  onTestFinished(() => model.close());
  const env = { ...PAIR, ANTHROPIC_BASE_URL: model.url };
  await w.ok(["claude", "--", "--version"], { env });
  // Once the image is built, whatever is meant for a real host stops at the stand-in, which tunnels nothing.
  w.env.https_proxy = w.env.HTTPS_PROXY = model.url;
  await w.ok(["auth", "set", "claude"], { input: SUBSCRIPTION.value });
  const first = await w.omh(["claude", "-p", "Hello"], { env });
  expect(first.stderr).toContain(`model requests go to localhost:${new URL(model.url).port}`);
  // This terminal has no key, and the account must not take the place of the one that is paying.
  await w.sh(`curl -sf ${model.url}/v1/models`);

  await w.ok(["auth", "claude", "router", "--import"], { env });
  expect(await w.ok(["-a", "router", "claude", "-p", "Hello"])).toContain("Hello");
  const asked = model.requests.filter(({ method }) => method === "POST");
  expect(asked.length).toBeGreaterThanOrEqual(2);
  expect(new Set(asked.map(({ headers }) => headers.authorization))).toEqual(
    new Set(["Bearer of-the-shell"]),
  );
  expect(JSON.stringify(model.requests)).not.toContain(SUBSCRIPTION.value);
});
