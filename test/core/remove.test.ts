import { execFileSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { removeTree } from "../../src/core/remove.ts";
import { newWorld } from "../support/world.ts";

test("a tree goes however deep it is, and what its links point at stays", async () => {
  const { dir, repo } = newWorld();
  const script = `mkdir -p tree/locked; ln -s "$1" tree/locked/link; chmod 500 tree/locked; cd tree
    for _ in $(seq 30); do mkdir "$2"; cd -P "$2"; done`;
  execFileSync("bash", ["-ec", script, "-", repo, "d".repeat(200)], { cwd: dir });
  await removeTree(join(dir, "tree"));
  await removeTree(join(dir, "tree"));
  expect(existsSync(join(dir, "tree"))).toBe(false);
  expect(readdirSync(repo)).toContain("README.md");
});
