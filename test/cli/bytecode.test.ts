import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { newWorld } from "../support/world.ts";

test("a command's bytecode is kept from its first three runs, and made again if it is cut short", async () => {
  const w = newWorld();
  w.write(join(w.home, "engine.json"), "{}");
  const said = await w.ok(["config", "--help"]);
  const folder = join(w.home, "cache/bytecode");
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" });
  const file = join(folder, names.find((name) => name.endsWith("main.bundle.js"))!);
  expect(file).toContain(`${process.version}-${process.arch}-`);
  const isRewritten = async () => {
    const before = statSync(file).ino;
    expect(await w.ok(["config", "--help"])).toBe(said);
    return statSync(file).ino !== before;
  };
  expect([await isRewritten(), await isRewritten(), await isRewritten()]).toEqual([true, true, false]);
  for (const length of [5000, 4, 0]) {
    writeFileSync(file, readFileSync(file).subarray(0, length));
    expect(await isRewritten()).toBe(true);
  }
});
