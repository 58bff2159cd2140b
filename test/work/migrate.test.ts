import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { findRepo } from "../../src/git/repo.ts";
import { findSession } from "../../src/session/records.ts";
import { listTurns } from "../../src/work/log.ts";
import { readWork } from "../../src/work/state.ts";
import { refusalOf } from "../support/refusals.ts";
import { openSample, SESSION_SAMPLES } from "../support/sample.ts";
import type { World } from "../support/world.ts";
import { becomeUserOf, Rig } from "./rig.ts";

/** Sessions that the release of format 1 made: test/support/write-session-samples.ts has the steps. */

let world: World;
beforeAll(() => {
  world = openSample(SESSION_SAMPLES);
  becomeUserOf(world);
});
afterAll(async () => {
  vi.unstubAllEnvs();
  await world.destroy();
});

/** The first look migrates it, and changes no file and no ref of the user's. */
async function opened(name: string) {
  const rig = new Rig(world, `${world.dir}/${name}`);
  rig.session = findSession(findRepo(rig.checkout), "s01");
  const snapshot = () =>
    rig.user(`git for-each-ref; cd ${rig.session.worktree}; find . -type f | sort | xargs md5sum`);
  const before = snapshot();
  const work = await readWork(rig.session);
  expect(work.reason).toBeUndefined();
  expect(snapshot()).toBe(before);
  expect(rig.agent("git fsck --no-dangling; git rev-list --max-parents=0 HEAD")).toBe(
    rig.user("git rev-list --max-parents=0 main"),
  );
  return { rig, work };
}

async function expectMerged(rig: Rig, lines: string): Promise<void> {
  await rig.keep();
  expect(rig.agent("git status --short --branch; git rev-parse HEAD")).toBe(
    `## omh/s01\n${rig.user("git rev-parse omh/s01")}`,
  );
  await rig.merge();
  expect(rig.changedLines("main")).toBe(lines);
}

test.each([
  ["conflict", "agent trunk twelve begun"],
  ["conflict-twice", "newer agent trunk twelve"],
])("%s: a conflicted sync becomes git's own, and lands once resolved", async (name, lines) => {
  const { rig, work } = await opened(name);
  expect(work).toMatchObject({ operation: "merge", conflicts: ["a.txt"] });
  expect(rig.agent("git show :2:a.txt | sed -n 5p; git show :3:a.txt | sed -n 5p")).toBe("agent\ntrunk");
  expect(await refusalOf("unresolved", rig.keep())).toContain("unresolved");
  rig.agent("sed -i '/^[<=>]/d' a.txt; git add a.txt");
  await expectMerged(rig, lines);
});

test("a conflict with no markers, or whose markers the agent had discarded, is still a conflict", async () => {
  expect((await opened("conflict-unmarked")).work.conflicts).toEqual(["bin", "doomed"]);
  const { rig, work } = await opened("conflict-discarded");
  expect(work.conflicts).toEqual(["a.txt"]);
  await rig.abort();
  await rig.sync();
  rig.agent("sed -i '/^[<=>]/d' a.txt; git add a.txt");
  await expectMerged(rig, "agent trunk twelve");
});

test.each([
  ["resolved", 3, "agent trunk twelve"],
  ["synced", 3, "one two twelve three"],
  ["squashed", 0, "one loose later"],
  ["selected", 3, "c1 c5 c9"],
  ["rewritten", 1, "amended"],
  ["history", 1, "second one"],
  ["dirty", 0, "dirty"],
  ["sparse", 1, "one"],
  ["submodule", 1, "one"],
])("%s: its work lands once, and nothing else changes", async (name, pending, lines) => {
  const { rig, work } = await opened(name);
  expect(work.pending).toBe(pending);
  const before = rig.user("git rev-parse main");
  await expectMerged(rig, lines);
  expect(
    rig.user(
      `git diff --name-only --diff-filter=D ${before} main; git diff --name-only ${before} main -- lib`,
    ),
  ).toBe("");
  const subjects = rig.subjects(before).filter((subject) => !subject.startsWith("Merge"));
  expect([...new Set(subjects)]).toEqual(subjects);
});

test("the user's commit among the landed ones reaches the sandbox with a sync", async () => {
  const { rig } = await opened("users");
  expect(await refusalOf("behind", rig.keep())).toContain("omh s01 sync");
  await rig.sync();
  await expectMerged(rig, "one two user three");
});

test("branches, tags, stashes, the index and snapshots come along", async () => {
  const { rig } = await opened("aside");
  expect(
    rig.agent(
      "git status --short; git log --format=%s main..side; git describe side; git stash show -p | grep ^+s",
    ),
  ).toBe("MM a.txt\nside\nt\n+stashed");
  expect((await listTurns(rig.session)).map(({ files }) => files)).toEqual([1, 1]);
  rig.agent("save two; git merge -q --no-edit side; git stash pop -q");
  await expectMerged(rig, "side stashed one staged loose");
});

test("a rebase that the agent was in the middle of can be finished", async () => {
  const { rig } = await opened("rebasing");
  rig.agent("sed -i '/^[<=>]/d' a.txt; git add a.txt; git rebase --continue");
  await expectMerged(rig, "side one");
});

test("filtered files stay plain inside, and land in their stored form", async () => {
  const { rig } = await opened("filtered");
  expect(rig.agent("git status --short; cat b.secret")).toBe("untouched");
  await expectMerged(rig, "");
  expect(rig.user("cat a.secret")).toBe("plainwords\nmorewords");
  expect(rig.everyObject()).not.toMatch(/launchcode|untouched|words/);
});
