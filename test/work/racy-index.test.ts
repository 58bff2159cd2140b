import { lstatSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { WORK_DIR } from "../../src/git/layout.ts";
import { newWorld } from "../support/world.ts";
import { Rig } from "./rig.ts";

test("on a shared folder, the sandbox's git need read no file, and still sees an edit made at once", async () => {
  const files = { "a.txt": "one\n", "déjà vu/b c.txt": "two\n" };
  const world = newWorld({ files });
  symlinkSync("nowhere", join(world.repo, "link"));
  world.git(["add", "link"]);
  world.git(["commit", "-qm", "Link"]);
  const { session } = await new Rig(world).start({}, {}, { isOnShare: true });
  const gitDir = join(session.sandboxRepo, WORK_DIR);
  const second = ({ mtimeMs }) => Math.floor(mtimeMs / 1000);
  for (const name of [...Object.keys(files), "link"]) {
    expect(second(lstatSync(join(session.worktree, name)))).toBeLessThan(second(statSync(`${gitDir}/index`)));
  }
  // This command reads no file, and lists each whose time or size is not the index's.
  const unsure = () => world.git(["diff-files", "--name-only"], session.worktree);
  expect(unsure()).toBe("");
  writeFileSync(join(session.worktree, "a.txt"), "uno\n");
  expect(unsure()).toBe("a.txt");
});
