import { expect, onTestFinished, test } from "vitest";
import { result } from "../../jobs/crew.ts";
import { SEARCH, subscriber } from "../../support/subscription.ts";
import { enforcePolicies } from "./policy.ts";
import { NODE, relay, Tenant } from "./tenant.ts";

test("a login pays for a pod that has none of its tokens, and is renewed for it", {
  timeout: 900_000,
}, async () => {
  onTestFinished(await enforcePolicies());
  const tenant = new Tenant();
  const { world, asked, spent, store } = await subscriber(
    "claude",
    [{ shell: SEARCH }, result("approved", "Fine")],
    {
      prepare: tenant.prepare,
    },
  );
  const port = Number(new URL(world.env.https_proxy!).port);
  world.env.https_proxy = `http://${NODE}:${(await relay({ host: "127.0.0.1", port })).port}`;
  world.env.no_proxy = NODE;
  store({ hours: -1 });
  await world.ok(["agent", "start", "ada", "--runtime", "claude", "--fresh"]);
  expect(await world.json(["agent", "ask", "ada", "Look around"])).toMatchObject({
    state: "succeeded",
    runner: "kubernetes",
  });
  expect(asked().at(-1)?.text).toContain("tokens found: 0");
  expect(asked().map(({ headers }) => headers.authorization)).toEqual(
    Array(2).fill("Bearer login-s3cret-renewed-1"),
  );
  expect(spent()).toEqual(["login-s3cret-refresh"]);
  await tenant.expectEmpty();
});
