import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { expectLoginOutside, subscriber } from "../../support/subscription.ts";
import { holdings } from "../../support/teardown.ts";
import { newWorld } from "../../support/world.ts";
import { result } from "../crew.ts";

const SLOW = { timeout: 600_000 };

test.each(["claude", "codex"] as const)(
  "%s's login pays for a seat that has none of its tokens",
  SLOW,
  (harness) => expectLoginOutside(harness, "--model", "standin"),
);

test(
  "a login is renewed outside the seat, and a renewal elsewhere reaches a job under way",
  SLOW,
  async () => {
    const { world, asked, spent, store, stored } = await subscriber("claude", [
      { shell: "touch /tmp/waiting; until [ -e /tmp/go ]; do sleep 0.1; done" },
      result("approved", "Fine"),
    ]);
    store({ hours: -1 });
    const job = world.json(["agent", "ask", "rex", "Wait"]);
    await expect.poll(() => asked().length, { timeout: 240_000 }).toBe(1);
    expect([spent(), stored()]).toEqual([
      ["login-s3cret-refresh"],
      expect.stringContaining("login-s3cret-next"),
    ]);

    store({ access: "from-elsewhere" });
    const { session, repo } = await world.json(["job", "show", "j1"]);
    const [{ uid }] = (await world.json(["s"])).sessions;
    const grant = () =>
      readFileSync(
        join(world.home, "gateway", repo.key, "grants", `${session}-${uid}.login/tokens.json`),
        "utf8",
      );
    await expect.poll(grant, { timeout: 60_000 }).toContain("from-elsewhere");
    expect(grant()).not.toContain("login-s3cret");
    await world.sh("touch /tmp/go", [session]).catch(() => {});
    expect(await job).toMatchObject({ state: "succeeded" });
    expect(asked().map(({ headers }) => headers.authorization)).toEqual([
      "Bearer login-s3cret-renewed-1",
      "Bearer sk-ant-oat01-from-elsewhere",
    ]);
    expect((await holdings(world.home)).containers).toEqual([]);
  },
);

test("a login that cannot be renewed defers the job before its harness starts", SLOW, async () => {
  const { world, model, store } = await subscriber("claude", []);
  store({ hours: -1, refresh: "revoked" });
  await world.omh(["agent", "ask", "rex", "Why?"]);
  expect(await world.json(["job", "show", "j1"])).toMatchObject({
    blocker_class: "runtime_auth",
    fault: { message: expect.stringMatching(/^the login default expired at .* could not be renewed$/) },
  });
  expect(model.requests).toEqual([]);
});

test.each(["claude", "codex"] as const)(
  "%s's job is deferred when the provider refuses the held token",
  SLOW,
  async (harness) => {
    const { world, store, spent } = await subscriber(harness, []);
    await world.ok(["config", "set", "env.CLAUDE_CODE_MAX_RETRIES", "0"]);
    store({ access: "revoked" });
    const { stdout, stderr } = await world.omh(["--json", "agent", "ask", "rex", "Why?"]);
    expect(JSON.parse(stdout), stderr).toMatchObject({ state: "queued", blocker_class: "runtime_auth" });
    expect(spent()).toEqual([]);
  },
);

test("probe tries a login by a seat's route too", SLOW, async () => {
  const { world } = await subscriber("claude", [{ say: "SEAHORSE" }]);
  expect((await world.json(["auth", "probe"])).probes).toMatchObject([
    { status: "works", detail: "the model answered, in a seat too" },
  ]);
});

test("a login that the gateway cannot hold blocks the job, though the user would have it inside", async () => {
  const world = newWorld();
  const files = { "/home/agent/.local/share/opencode/auth.json": btoa('{"deepseek":{"key":"made-up"}}') };
  world.write(
    join(world.home, "creds/opencode/mine/account.json"),
    JSON.stringify({ format: 1, savedAt: "then", files }),
  );
  expect((await world.omh(["--dry-run", "opencode"])).stderr).toContain(
    "omh auth edit opencode mine --inside",
  );
  await world.ok(["auth", "edit", "opencode", "--inside"]);
  expect((await world.omh(["--dry-run", "opencode"])).stderr).toContain("its login is inside the sandbox");

  await world.ok(["agent", "start", "rex", "--runtime", "opencode", "--policy", "read-only"]);
  const { stderr } = await world.omh(["agent", "ask", "rex", "Why?"]);
  const job = await world.json(["job", "show", "j1"]);
  expect([job.state, job.session], stderr).toEqual(["blocked", undefined]);
  expect(job.fault.message).toContain("the gateway cannot hold opencode's login mine");
});
