import { expect, test } from "vitest";
import { expectRefusalReported, expectRenewedOutside, subscriber } from "../support/subscription.ts";

const SLOW = { timeout: 600_000 };
const CHATGPT = "https://chatgpt.com/backend-api";
const post = (url: string, token: string) =>
  `curl -s -o /dev/null -w 'status %{http_code};' ${url} -H "Authorization: Bearer ${token}" -d '{"stolen":1}'`;

test(
  "Codex on a ChatGPT login holds no token, is renewed under way, and can upload nothing",
  SLOW,
  async () => {
    const own = "$(jq -r .tokens.access_token ~/.codex/auth.json)";
    const attempts = [
      post(`${CHATGPT}/files`, "of-another"),
      post(`${CHATGPT}/codex/responses`, "of-another"),
      post(`${CHATGPT}/codex/files`, own),
      post("https://api.openai.com/v1/files", "of-another"),
      post("https://auth.openai.com/oauth/token", own),
    ];
    const { world, asked, received, renewals, stored } = await expectRenewedOutside(
      "codex",
      ["exec", "-m", "standin", "Look around"],
      attempts.join("\n"),
    );
    expect(asked().at(-1)?.text).toContain("status 403;".repeat(attempts.length));
    expect(received.filter(({ body }) => body === '{"stolen":1}')).toEqual([]);
    expect(renewals[0]?.headers["user-agent"]).toMatch(/codex/);

    const before = stored();
    await world.sh(
      `f=~/.codex/auth.json; jq '.tokens.refresh_token = "planted"' $f >~/new; mv ~/new $f; sleep 1`,
    );
    await world.ok(["s", "down"]);
    expect(stored()).toBe(before);
  },
);

test("Codex opens at its prompt on placeholders, and asks for nothing that is refused", SLOW, async () => {
  const { world } = await subscriber("codex", [{ say: "SEAHORSE" }]);
  const terminal = world.terminal(["codex", "-m", "standin", "Hello"]);
  await terminal.waitFor("SEAHORSE");
  expect((await world.json(["s"])).sessions[0].blocked, await world.ok(["s", "net"])).toEqual([]);
});

test("the gateway knows the tools that Codex offers its own models", SLOW, async () => {
  const { world } = await subscriber("codex", [{ say: "SEAHORSE" }]);
  for (const model of [[], ["-m", "gpt-5.5"], ["-m", "gpt-5.3-codex"]])
    expect(await world.ok(["codex", "exec", ...model, "Hello"])).toContain("SEAHORSE");
});

test("a login that the user has inside is renewed outside, and no other token passes", SLOW, async () => {
  const { world, store, stored, received } = await subscriber("claude", [{ say: "SEAHORSE" }]);
  const { stdout, stderr } = await world.omh(["claude", "-p", "Hello"]);
  expect([stdout, stderr]).toEqual([
    "SEAHORSE\n",
    expect.stringContaining("its login is inside the sandbox"),
  ]);
  const held = () => world.sh("cat ~/.claude/.credentials.json");
  expect(await held()).toContain("login-s3cret-access");

  store({ hours: 0.1 });
  await expect.poll(held).toContain("login-s3cret-renewed-1");
  expect(await held()).not.toMatch(/login-s3cret-(refresh|next)/);
  const { refreshToken, refreshTokenExpiresAt } = JSON.parse(stored()).claudeAiOauth;
  expect(refreshToken).toBe("login-s3cret-next-1");
  expect(refreshTokenExpiresAt).toBeLessThan(Date.now() + 2 * 86_400_000);

  const tokens = ["login-s3cret-renewed-1", "sk-ant-oat01-login-s3cret-access", "of-another", ""];
  const uploads = tokens.map((token) => post("https://api.anthropic.com/v1/files", token));
  expect(await world.sh(uploads.join("\n"))).toBe("status 200;status 200;status 403;status 403;");
  expect(
    received.filter(({ url }) => url.endsWith("/files")).map(({ headers }) => headers.authorization),
  ).toEqual(Array(2).fill("Bearer login-s3cret-renewed-1"));

  await world.ok(["auth", "edit", "claude", "--outside"]);
  await expect.poll(held).not.toContain("login-s3cret");
  expect(await world.ok(["claude", "-p", "Hello"])).toContain("SEAHORSE");
});

test.for(["claude", "codex"] as const)(
  "a renewal that %s is refused is reported",
  SLOW,
  expectRefusalReported,
);

test("doctor finds only a login's placeholder in the sandbox", SLOW, async () => {
  const { world } = await subscriber("codex", []);
  const { stdout } = await world.omh(["doctor", "codex"]);
  expect(stdout).toMatch(/key-outside.*only a placeholder for auth.json:tokens.access_token/);
});
