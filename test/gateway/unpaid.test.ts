import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Grant } from "../../src/gateway/guest/grant.ts";
import { judge, wayTo } from "../../src/gateway/guest/policy.ts";
import { editAdapter } from "../support/stand-in.ts";
import { newWorld } from "../support/world.ts";

const PROVIDER = { host: "api.test", port: 443 };

test("with no credential the provider can only be read, and a key that the user keeps inside is the only one that passes", async () => {
  const world = newWorld();
  editAdapter(world, "claude", (adapter) => {
    adapter.hosts = [PROVIDER.host];
    for (const one of adapter.providers) one["base-url"] = `https://${PROVIDER.host}`;
  });
  const launch = async (env = {}): Promise<Grant> => {
    await world.ok(["claude", "--", "--version"], { env });
    const [key] = readdirSync(join(world.home, "gateway"));
    const [{ uid }] = (await world.json(["s"])).sessions;
    return JSON.parse(readFileSync(join(world.home, "gateway", key, `grants/s01-${uid}.json`), "utf8"));
  };

  const unpaid = await launch({ ANTHROPIC_BASE_URL: "http://127.0.0.1:4141" });
  expect((await world.omh(["--dry-run", "claude"])).stderr).toContain("To log in: omh auth claude");
  const upload = {
    method: "POST",
    url: new URL("https://api.test/v1/files"),
    endpoint: PROVIDER,
    headers: {},
  };
  expect(wayTo(unpaid, PROVIDER)).toBe("read");
  expect(() => judge(unpaid, upload)).toThrow("omh auth claude");
  expect(wayTo(unpaid, { host: "localhost", port: 4141 })).toBe("tunnel");

  await world.ok(["repo", "set", "env.ANTHROPIC_API_KEY", "made-up"]);
  const inside = await launch();
  const under = (key: string) => () => judge(inside, { ...upload, headers: { "x-api-key": key } });
  expect(wayTo(inside, PROVIDER)).toBe("read");
  expect(under("made-up")()).toMatchObject({ body: "stream", headers: { "x-api-key": "made-up" } });
  expect(under("of-another")).toThrow("a key that is not this session's");
  expect(under("")).toThrow("only model requests");
});
