import { statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { listNames } from "../../src/core/files.ts";
import { historyOf } from "../../src/git/layout.ts";
import { newRig, type Rig } from "./rig.ts";
import { LINES } from "./scripts.ts";

const EVERY_OBJECT = "git cat-file --batch-all-objects --batch";

/** A clone with a tag, and with private things of every kind beside trunk. */
function busyClone(): Rig {
  const rig = newRig({ ...LINES, old: "from the past\n" });
  rig.user("git tag -am One v1; git rm -q old; put 2 second; save Second; git clone -q . ../clone");
  rig.checkout = join(rig.world.dir, "clone");
  rig.user(`git switch -qc other; echo private-branch > p; save private-message; git tag -am private-tag t; git switch -q main
    echo private-reflog > p; save gone; git reset -q --hard HEAD~; put 1 private-stash; git stash -q
    echo private-loose | git hash-object -w --stdin; put 3 unpushed; save Third; git repack -qa`);
  return rig;
}

test("git inside answers as the user's does, and has nothing of another branch", async () => {
  const rig = await busyClone().start();
  const questions = `git log --format='%H %an %s'; git blame a.txt; git describe; git rev-parse main origin/main origin/HEAD v1
    git diff origin/main...HEAD; git config user.name; git config user.email`;
  expect(rig.agent(questions)).toBe(rig.user(questions));
  expect(rig.agent("git branch --show-current; git tag; git stash list; git fsck --no-dangling")).toBe(
    "omh/s01\nv1",
  );
  expect(rig.agent(EVERY_OBJECT)).not.toContain("private-");
  rig.agent("put 9 agent; save mine");
  expect(rig.agent("git blame -L9,9 a.txt")).toContain("Ada User");
});

test("sessions share one copy of the history, but not a pack that holds more than they may see", async () => {
  const rig = await busyClone().start();
  const packs = () => {
    const folder = historyOf(rig.session, "objects/pack");
    return listNames(folder).map((name) => statSync(join(folder, name)).ino);
  };
  const first = packs();
  await rig.start();
  // Only the tags have a pack of their own.
  expect(packs().filter((file) => !first.includes(file))).toHaveLength(2);
  expect(packs()).toHaveLength(6);
  await rig.start({ base: "other" });
  expect(rig.agent("git rev-parse other main")).toBe(rig.user("git rev-parse other main"));
  rig.user("git reset -q --hard HEAD~; put 3 rewritten; save Third");
  await rig.start();
  expect(rig.agent(EVERY_OBJECT)).not.toMatch(/private-|unpushed/);
});

test('history = "none" is a shallow clone, which a sync deepens no further than it must', async () => {
  const rig = await busyClone().settings('history = "none"').start();
  expect(rig.agent("git rev-list --all; git rev-parse --is-shallow-repository")).toBe(
    `${rig.user("git rev-parse main")}\ntrue`,
  );
  rig.agent("put 9 agent; save mine");
  rig.user("put 20 trunk; save Fourth");
  await rig.sync();
  await rig.keep();
  expect(rig.changedLines()).toBe("second unpushed agent trunk");
  expect(rig.agent(`git fsck --no-dangling; ${EVERY_OBJECT}`)).not.toMatch(/from the past|private-/);
  expect(rig.user("git fsck --no-dangling; git rev-parse --is-shallow-repository")).toBe("false");
});

test("a stranger's code sees only what the remote has", async () => {
  const rig = await busyClone().start({ base: "origin/main" }, {}, { isPublic: true });
  expect(rig.agent("git rev-parse main; git tag; git config user.email || true")).toBe(
    rig.user("git rev-parse origin/main"),
  );
  expect(rig.agent(EVERY_OBJECT)).not.toMatch(/private-|unpushed/);
});

test("the user's gc cannot take the history away from a session", async () => {
  const rig = await busyClone().start();
  rig.user(
    "git update-ref refs/heads/omh/s01 origin/main; git reset -q --hard origin/main; git stash clear; git reflog expire --expire=now --all",
  );
  rig.user(`rm .git/worktrees/omh-s01/index; git gc -q --prune=now`);
  expect(rig.agent("git fsck --no-dangling; git log --format=%s")).toBe("Third\nSecond\nStart");
});
