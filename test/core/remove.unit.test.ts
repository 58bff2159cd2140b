import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, symlinkSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { removeAll, removeFile } from "../../src/core/files.ts";
import { removeTree } from "../../src/core/remove.ts";
import { discardTree, trashed } from "../../src/home/trash.ts";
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

test("a small tree is gone at once, and a large one goes through the trash", async () => {
  const world = newWorld();
  const { dir, repo, home } = world;
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv("OMH_HOME", home);
  const script = `mkdir -p small large/locked; ln -s "$1" large/link; ln -s ../large small/link
    (cd large/locked; touch $(seq 1001)); chmod 500 large/locked; mkfifo gate`;
  execFileSync("bash", ["-ec", script, "-", repo], { cwd: dir });
  await discardTree(join(dir, "small"));
  expect([existsSync(join(dir, "small")), existsSync(join(home, "trash"))]).toEqual([false, false]);

  const held = `#!/bin/sh\ncat ${dir}/gate; PATH=\${PATH#*:}; rm ${dir}/bin/rm; exec rm "$@"`;
  world.write(join(dir, "bin/rm"), held, 0o755);
  vi.stubEnv("PATH", `${dir}/bin:${process.env.PATH}`);
  await discardTree(join(dir, "large"));
  const waiting = trashed();
  await writeFile(join(dir, "gate"), "");
  expect([existsSync(join(dir, "large")), waiting.length]).toEqual([false, 1]);
  await expect.poll(trashed).toEqual([]);
  expect(readdirSync(repo)).toContain("README.md");
});

test.for([removeFile, removeAll])("%o removes a link, whatever it leads to, and not its target", (remove) => {
  const { dir, repo } = newWorld();
  const links = [join(dir, "missing"), repo, join(repo, "README.md")].map((target, at) => {
    symlinkSync(target, join(dir, `link-${at}`));
    return join(dir, `link-${at}`);
  });
  for (const path of [...links, join(dir, "absent")]) remove(path);
  expect(readdirSync(dir).filter((name) => name.startsWith("link"))).toEqual([]);
  expect(readdirSync(repo)).toContain("README.md");
});
