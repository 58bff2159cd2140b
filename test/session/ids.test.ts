import { expect, test } from "vitest";
import { newWorld } from "../support/world.ts";

test("a later session gets a removed one's id, but not its uid or its worktree", async () => {
  const w = newWorld();
  const launched = async () => {
    await w.sh("true");
    return (await w.json(["s"])).sessions[0];
  };
  const first = await launched();
  expect(first).toMatchObject({ id: "s01", uid: expect.stringMatching(/^[0-9a-f]{12}$/) });
  expect((await launched()).uid).toBe(first.uid);
  await w.ok(["s01", "rm", "--yes"]);
  const second = await launched();
  expect(second.id).toBe("s01");
  expect(second.uid).not.toBe(first.uid);
  expect(second.worktree).not.toBe(first.worktree);
});
