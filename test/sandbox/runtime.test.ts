import { expect, test } from "vitest";
import { holdings } from "../support/teardown.ts";
import { newWorld } from "../support/world.ts";

test("a runtime that the engine lacks starts nothing on another", async () => {
  const world = newWorld();
  await world.ok(["repo", "set", "sandbox_runtime", "absent"]);
  const { code, stderr } = await world.omh(["shell", "-c", "true"]);
  expect([code, stderr]).toEqual([1, expect.stringContaining("omh repo set sandbox_runtime default")]);
  expect((await holdings(world.home)).containers).toEqual([]);
});
