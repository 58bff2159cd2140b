import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { newWorld } from "./support/world.ts";

test("the lint rule names imports that point up, past a wrapped package, or in a circle", () => {
  const { repo } = newWorld({
    files: {
      "session/down.ts": 'import { a } from "../git/a.ts";',
      "git/up.ts": 'await import("../session/down.ts");',
      "sandbox/engine.ts": 'import Docker from "dockerode";',
      "utils/all.ts": "",
      "core/a.ts": 'import type { B } from "./b.ts";',
      "core/b.ts": 'import { a } from "./a.ts";',
    },
  });
  const { status, stderr } = spawnSync(
    "node",
    [join(import.meta.dirname, "../.build/import-direction.mjs"), "."],
    { cwd: repo, encoding: "utf8" },
  );
  expect(status).toBe(1);
  expect(stderr.trim().split("\n").sort()).toEqual([
    "core/a.ts: it imports itself through core/b.ts",
    "git/up.ts: git/ may not import session/",
    "sandbox/engine.ts: only engine/ may import dockerode",
    "utils/all.ts: its folder has no place in the import order",
  ]);
});
