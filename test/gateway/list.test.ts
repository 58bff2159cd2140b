import { expect, test } from "vitest";
import { listContainers, pauseContainer, unpauseContainer } from "../../src/engine/containers.ts";
import { LABEL } from "../../src/engine/labels.ts";
import { keepingKeys } from "../../src/gateway/grants.ts";
import { testEngine } from "../support/teardown.ts";
import { newWorld } from "../support/world.ts";
import { grantOf, provider } from "./guest/fixture.ts";

test("allow and deny keep one spelling of each host, and change nothing when they refuse", async () => {
  const world = newWorld();
  const list = async (...args: string[]) => (await world.json(args)).allowHosts;
  const all = ["a.test", "a.test:22", "*.b.test"];
  expect(await list("allow", "A.test.", ...all)).toEqual(all);
  expect(await list("--dry-run", "allow", "c.test")).toEqual([...all, "c.test"]);
  for (const [args, words] of [
    [["allow", "d.test", "https://c.test/x"], "omh allow c.test"],
    [["allow", "*"], "omh repo set network open"],
    [["allow", "localhost"], "needs a port"],
    [["deny", "a.test", "x.b.test"], "omh deny '*.b.test'"],
  ] as const) {
    const { code, stderr } = await world.omh([...args]);
    expect([code > 0, stderr]).toEqual([true, expect.stringContaining(words)]);
  }
  expect(await world.json(["deny", "a.test"])).toMatchObject({
    changed: all.slice(0, 2),
    allowHosts: ["*.b.test"],
  });
  expect(world.git(["status", "--porcelain"])).toBe("");
});

test("a list is said to be in force only once the gateway has it", async () => {
  const world = newWorld();
  await world.sh("true");
  const engine = await testEngine();
  const containers = await listContainers(engine, { [LABEL.home]: world.home, [LABEL.kind]: "gateway" });
  await pauseContainer(engine, containers[0].name);
  const early = await world.omh(["allow", "a.test"]);
  await unpauseContainer(engine, containers[0].name);
  expect([early.stdout, early.stderr]).toEqual([
    "allowed a.test\n",
    expect.stringContaining("the old one may still apply"),
  ]);
  expect(await world.json(["allow", "a.test"])).toMatchObject({ sessions: ["s01"], inForce: ["s01"] });
});

test("a registry that the repository names waits to be accepted", async () => {
  const world = newWorld({ files: { "package.json": "{}", ".npmrc": "registry=https://theirs.invalid/\n" } });
  const { code, stderr } = await world.omh(["shell", "-c", "true"]);
  expect([code, stderr]).toEqual([1, expect.stringContaining("omh repo trust")]);
});

test("a launch with no key keeps the session's own, and never another payer's", () => {
  const keyed = grantOf({
    harness: "claude",
    routes: [provider("https://api.test/")],
    models: ["https://api.test"],
  });
  const bare = grantOf({ harness: "claude", login: ["api.test"], models: [] });
  expect(keepingKeys(bare, keyed)).toEqual(keyed);
  expect(keepingKeys({ ...bare, account: "other" }, keyed).routes).toEqual([]);
  expect(keepingKeys({ ...bare, login: [] }, bare)).toEqual(bare);
  expect(keepingKeys(keyed, bare)).toEqual(keyed);
});
