import { existsSync, readFileSync, renameSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { judgeImage } from "../../src/cleanup/images.ts";
import { inspectImage } from "../../src/engine/images/store.ts";
import { sizeInWords } from "../../src/ui/prune.ts";
import { imageLabelled, worldWithNeighbours } from "../support/neighbours.ts";
import { holdings, testEngine } from "../support/teardown.ts";

const sessionOutcomes = ({ items }) =>
  Object.fromEntries(
    items
      .filter(({ kind }) => kind === "session")
      .map(({ name, outcome }) => [name.replace(/^omh-|-\w{8}(?=-s)/g, ""), outcome]),
  );

test("prune removes what a deleted checkout left, but not its work, nor what is not this home's", async () => {
  const { w, stayed } = await worldWithNeighbours();
  const [gone, away] = ["gone", "disk/away"].map((name) =>
    w.makeRepo(name, { a: "a\n", ".gitignore": "built\n" }),
  );
  await w.sh("true", ["--new"], { cwd: gone });
  await w.sh("echo b > a", ["--new"], { cwd: gone });
  await w.sh("git commit -q --allow-empty -m Work", ["--new"], { cwd: gone });
  await w.sh("true", [], { cwd: away });
  const [clean, edited] = (await w.json(["s"], { cwd: gone })).sessions;
  const image = await imageLabelled(clean.container, { "omh.repo": clean.container.slice(4, -4) });
  rmSync(gone, { recursive: true });
  renameSync(join(w.dir, "disk"), join(w.dir, "unmounted"));

  const kept = {
    "app-s01": "in use",
    "away-s01": "unattributed",
    "gone-s02": "holding work",
    "gone-s03": "holding work",
  };
  expect(sessionOutcomes(await w.json(["--dry-run", "prune"]))).toEqual({
    ...kept,
    "gone-s01": "would remove",
  });
  expect(existsSync(clean.worktree)).toBe(true);
  const report = await w.json(["prune"], { cwd: w.dir });
  expect(sessionOutcomes(report)).toEqual({ ...kept, "gone-s01": "removed" });
  expect(report.items.find(({ name }) => name === clean.container).bytes).toBeGreaterThan(10_000);
  expect(report.items.filter(({ kind, outcome }) => kind === "image" && outcome === "removed")).toMatchObject(
    [{ name: image }],
  );
  expect(await inspectImage(await testEngine(), image)).toBeUndefined();
  expect(existsSync(clean.worktree)).toBe(false);

  const refused = await w.omh(["prune", "--dangerously-include-unsafe"]);
  expect([refused.code, refused.stderr]).toEqual([1, expect.stringContaining("needs a terminal")]);
  expect(readFileSync(join(edited.worktree, "a"), "utf8")).toBe("b\n");

  const terminal = w.terminal(["prune", "--dangerously-include-unsafe"], { cols: 250, rows: 100 });
  await terminal.waitFor("[y/N]");
  expect(terminal.screen()).toContain(edited.container);
  terminal.type("y\r");
  expect(await terminal.exited, terminal.screen()).toBe(0);
  const left = Object.values(await holdings(w.home)).flat();
  expect(left.filter(({ name }) => !name.includes("-app-"))).toEqual([]);
  expect(existsSync(join(edited.worktree, ".."))).toBe(false);
  expect(await stayed()).toBe(true);
  expect(await w.sh("cat README.md")).toBe("hello\n");
});

test("prune finds what a killed omh or an unreachable engine left", async () => {
  const { w } = await worldWithNeighbours();
  await w.sh("true", ["--new"]);
  await w.sh("true", ["--new"]);
  const [, , scratch] = (await w.json(["s"])).sessions;
  const dead = { env: { DOCKER_HOST: `unix://${w.dir}/none.sock` } };
  await w.omh(["s02", "rm", "--yes"], dead);
  const record = `${scratch.worktree.replace("/worktrees/", "/sessions/")}.json`;
  const killed = {
    ...JSON.parse(readFileSync(record, "utf8")),
    scratch: true,
    createdAt: "2020-01-01T00:00:00Z",
  };
  writeFileSync(record, JSON.stringify(killed));

  const unasked = await w.omh(["--json", "prune"], dead);
  expect([unasked.code, JSON.parse(unasked.stdout).items]).toMatchObject([1, [{ outcome: "unreadable" }]]);

  const stale = [
    "engine.json.99999999.tmp",
    "guest/0123456789ab",
    "locks/ids-x.lock",
    "logs/build-old.log",
    "trash/1-x/file",
  ];
  const kept = [`engine.json.${process.pid}.tmp`, "skills/mine/notes.99999999.tmp"];
  for (const path of [...stale, ...kept]) {
    w.write(join(w.home, path), "left");
    utimesSync(join(w.home, path), 1, 1);
  }
  expect(sessionOutcomes(await w.json(["prune"]))).toEqual({
    "app-s01": "in use",
    "app-s02": "removed",
    "app-s03": "removed",
  });
  expect([...stale, ...kept].filter((path) => existsSync(join(w.home, path)))).toEqual(kept);
  expect(w.git(["branch", "--list", "omh/s03"])).toBe("");
  expect((await holdings(w.home)).containers.filter(({ name }) => /-s0[23]/.test(name))).toEqual([]);
});

test("an image that this home does not need goes only when nobody else could need it", () => {
  const context = { needed: new Set(["omh/a:1"]), goneKeys: new Set(["gone"]), doubt: undefined };
  const verdict = (tag, repo, doubt?) =>
    judgeImage(tag, { labels: { "omh.repo": repo } }, { ...context, doubt }).disposition;
  expect(verdict("omh/a:1", "gone")).toBe("in use");
  expect(verdict("omh/a:2", "live")).toBe("removable");
  expect(verdict("omh/a:2", "live", "another home")).toBe("unattributed");
  expect(verdict("omh/a:2", "gone", "another home")).toBe("removable");
});

test("sizes have three figures", () => {
  expect([0, 999, 1234, 821_400_000, undefined].map(sizeInWords)).toEqual([
    "0 B",
    "999 B",
    "1.23 kB",
    "821 MB",
    "?",
  ]);
});

test("prune after a rename or a move deletes no ignored work, and leaves no worktree entry behind", async () => {
  const { w } = await worldWithNeighbours();
  const first = w.makeRepo("first", { ".gitignore": "notes\ndeps\n" });
  await w.ok(["repo", "set", "setup", "touch deps"], { cwd: first });
  await w.sh("echo precious > notes", ["--new"], { cwd: first });
  await w.sh("test -e deps", ["--new"], { cwd: first });
  const [renamed, moved] = [join(w.dir, "renamed"), join(w.userHome, "moved")];
  renameSync(first, renamed);
  expect(sessionOutcomes(await w.json(["prune"]))).toMatchObject({
    "first-s01": "in use",
    "first-s02": "in use",
  });

  renameSync(renamed, moved);
  expect(sessionOutcomes(await w.json(["prune"]))).toMatchObject({
    "first-s01": "holding work",
    "first-s02": "removed",
  });
  expect(await w.sh("cat notes", ["s01"], { cwd: moved })).toBe("precious\n");
  expect(w.git(["worktree", "list"], moved).split("\n")).toHaveLength(2);
});
