import { expect, test } from "vitest";
import { writeBashAdapter } from "../support/adapters.ts";
import { newWorld } from "../support/world.ts";

test("a turn's last words are waited for when their copier is held up, and a server that it leaves is not", async () => {
  const world = newWorld();
  writeBashAdapter(world, "idle");
  const turn = (name: string, script: string) =>
    world.ok([
      "idle",
      "--",
      "-c",
      '/omh/bin/turn "$@"',
      "-",
      name,
      "idle",
      "600",
      "1000",
      "bash",
      "-c",
      script,
    ]);
  const heldUp = `until pkill -STOP -f '^head -c 1000'; do sleep 0.05; done; echo last words
    { sleep 3; pkill -CONT -x head; } &>/dev/null &`;
  expect(await turn("one", heldUp)).toBe("last words\n");
  expect(await turn("two", "echo serving; sleep 600 &")).toBe("serving\n");
});
