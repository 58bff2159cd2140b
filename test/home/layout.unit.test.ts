import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { shipped } from "../../src/core/paths.ts";
import { LAYOUT } from "../../src/home/layout.ts";

test("the manual's map names all that is in the home", () => {
  const [, map] = readFileSync(shipped("docs/architecture.md"), "utf8").split(
    /^## (?:omh's home|One launch)$/m,
  );
  const firstCells = map.match(/^\| `.*? \|/gm)!.join("");
  const mapped = [...firstCells.matchAll(/`([^`/]+)/g)].map(([, name]) => name);
  const names = Object.values(LAYOUT).map((path) => path.split("/")[0]);
  expect(names.filter((name) => !mapped.includes(name))).toEqual([]);
});
