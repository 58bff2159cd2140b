import { expect, test } from "vitest";
import { newWorld } from "../support/world.ts";
import { PLATFORM } from "./platform.ts";

test("doctor --platform passes, warns of just what this engine lacks, and does not name its user", async () => {
  const world = newWorld();
  const start = performance.now();
  const { code, stdout } = await world.omh(["doctor", "--platform"], { env: { USER: "ada" } });
  console.log(`${stdout}It took ${Math.round((performance.now() - start) / 1000)} s.`);
  expect(code).toBe(0);
  expect(stdout).not.toMatch(/\bada\b/);
  const warnings = [...stdout.matchAll(/^✓ (\S+) +warning/gm)].map(([, row]) => row);
  // These depend on the load of the machine and on what it has installed.
  expect(warnings.filter((row) => !["programs", "share-speed", "clock"].includes(row))).toEqual([
    ...(PLATFORM.reachesLoopback ? [] : ["host-loopback"]),
    ...(PLATFORM.rootless ? ["limits", "pause"] : []),
  ]);
});
