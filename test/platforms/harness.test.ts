import { expect, test } from "vitest";
import { ANTHROPIC, expectKeyOutside } from "../gateway/keyed-turn.ts";
import { newWorld } from "../support/world.ts";
import { PLATFORM } from "./platform.ts";

const BUILD_MS = 900_000;

test("Claude Code loads the profile", { timeout: BUILD_MS }, async () => {
  const { code, stdout, stderr } = await newWorld().omh(["doctor", "claude"]);
  expect(code, stdout + stderr).toBe(0);
});

test("Claude Code reaches a model on loopback, or says at once why it cannot", {
  timeout: BUILD_MS,
}, async () => {
  const turn = expectKeyOutside({ harness: "claude", ...ANTHROPIC, args: ["-p", "go"] });
  if (PLATFORM.reachesLoopback) await turn;
  else await expect(turn).rejects.toThrow("rootless Docker keeps containers from this machine's loopback");
});
