import { describe, expect, test } from "vitest";
import { readLog } from "../../src/work/log.ts";
import { readWork } from "../../src/work/state.ts";
import { refusalOf } from "../support/refusals.ts";
import { newRig, type Rig } from "./rig.ts";
import { LINES } from "./scripts.ts";

const commitOnBranch = (rig: Rig, script: string) =>
  rig.user(
    `git switch -q --detach omh/s01; ${script}; git update-ref refs/heads/omh/s01 HEAD; git switch -q main`,
  );

test.each([
  ["an amend", "put 9 amended; git commit -qa --amend -m amended", ["one", "amended"], 1],
  ["a squash", "git reset -q --soft HEAD~2; save both", ["both"], 2],
  ["a rebase", "git rebase -q --onto HEAD~2 HEAD~", ["two"], 2],
  ["a reset", "git reset -q --hard HEAD~", ["one"], 1],
])(
  "after %s, keep replaces the session's commits, says so, and keeps the old tip",
  async (_, script, subjects, count) => {
    const rig = await newRig(LINES).start();
    rig.agent("put 1 one; save one; put 9 two; save two");
    const { tip } = await rig.keep();
    rig.agent(script);
    expect(await readLog(rig.session)).toMatchObject({ replaces: count, obstacle: undefined });
    const said = await rig.world.ok(["s", "commit", "--keep"]);
    expect(said).toContain(`Replaced ${count} commit`);
    expect(rig.subjects()).toEqual(subjects);
    await rig.remove();
    const ref = /kept as (\S+)\./.exec(said)![1];
    expect(
      rig.user(`git reflog expire --expire=now --all; git gc -q --prune=now; git rev-parse ${ref}`),
    ).toBe(tip);
  },
);

test("an orphan's commits are refused with a way out, which works", async () => {
  const rig = await newRig(LINES).settings('history = "none"').start();
  rig.agent("put 1 agent; git commit -qa --amend -m amended");
  commitOnBranch(rig, "put 12 user; save user");
  for (const verb of [() => rig.keep(), () => rig.sync()])
    expect(await refusalOf("unrelated_history", verb())).toMatch(/share no history[\s\S]*commit -m/);
  await rig.squash();
  expect(rig.changedLines()).toBe("agent user");
});

test("a look at another branch replaces nothing", async () => {
  const rig = await newRig(LINES).start();
  rig.agent("put 1 one; save one");
  await rig.keep();
  rig.agent("git switch -q main");
  expect(await refusalOf("not_on_branch", rig.keep())).toContain(
    "is on main, which lacks 1 commit of omh/s01",
  );
  expect((await readLog(rig.session)).obstacle?.message).toContain("is on main");
});

test.each(["keep", "squash"])(
  "files that %s has landed are committed inside, so a clean-up there undoes nothing",
  async (how) => {
    const rig = await newRig(LINES).start();
    rig.agent("put 5 first; echo new > new");
    await rig[how]();
    expect(rig.agent("git status --short")).toBe("");
    rig.agent("git checkout -- .; git clean -fdq; put 9 second");
    await rig[how]();
    expect([rig.changedLines(), rig.show("new")]).toEqual(["first second", "new"]);
  },
);

describe("somebody else's commit on the branch", () => {
  test.each(["keep", "squash"])("stays after %s, and reaches the sandbox", async (how) => {
    const rig = await newRig(LINES).start();
    rig.agent("put 1 one; save one");
    await rig.keep();
    commitOnBranch(rig, "put 12 user; save user");
    rig.agent("put 5 two; save two; put 20 loose");
    await rig[how]();
    expect(rig.changedLines()).toBe("one two user loose");
    expect(rig.agent("git status --short; git rev-parse HEAD; sed -n 12p a.txt")).toBe(
      `${rig.user("git rev-parse omh/s01")}\nuser`,
    );
  });

  test("that conflicts refuses every landing, until a sync has merged it", async () => {
    const rig = await newRig(LINES).start();
    commitOnBranch(rig, "put 5 user; save user");
    rig.agent("put 5 agent; save agent");
    const before = rig.fingerprint();
    for (const land of [() => rig.keep(), () => rig.squash(), () => rig.keep("1")])
      expect(await refusalOf("behind", land())).toMatch(/1 commit that the sandbox lacks[\s\S]*omh s01 sync/);
    expect(rig.fingerprint()).toBe(before);
    expect(await rig.sync()).toMatchObject({ conflicts: ["a.txt"] });
    rig.agent("sed -i '/^[<=>]/d' a.txt; git add a.txt");
    await rig.keep();
    expect(rig.changedLines()).toBe("agent user");
  });

  test("is not dropped when the agent rewrites it away", async () => {
    const rig = await newRig(LINES).start();
    commitOnBranch(rig, "put 12 user; save user");
    await rig.sync();
    rig.agent("git reset -q --hard main; put 1 agent; save agent");
    await rig.keep();
    expect(rig.changedLines()).toBe("agent user");
    expect(rig.said.join()).toMatch(/not its own.*merging them back changes:\s+a.txt/);
  });

  test("made in the session's worktree lands no second time", async () => {
    const rig = await newRig(LINES).start();
    rig.agent("put 5 agent");
    rig.user(`cd ${rig.session.worktree}; git commit -qam 'By hand'`);
    await rig.keep();
    expect(rig.subjects()).toEqual(["By hand"]);
    expect(await readWork(rig.session)).toMatchObject({ state: "unpushed", uncommitted: 0 });
  });
});

test("work lands again after the user has reset the branch to a newer trunk", async () => {
  const rig = await newRig(LINES).start();
  rig.agent("put 5 agent; save mine");
  await rig.keep();
  rig.user("put 12 trunk; save theirs; git update-ref refs/heads/omh/s01 main");
  expect(await readWork(rig.session)).toMatchObject({ pending: 1 });
  await rig.keep();
  expect(rig.changedLines()).toBe("agent trunk");
});

test("what lands is what the agent's own git would commit", async () => {
  const rig = await newRig({ ...LINES, ".gitignore": "dist\n" }).start();
  rig.agent(`echo built > dist; git add -f dist; echo notes >> $GIT_DIR/../../info/exclude; touch notes
    git config core.excludesFile /work/.mine; printf 'scratch\\n.mine\\n' > .mine; touch scratch
    git update-index --assume-unchanged a.txt; put 1 local`);
  await rig.keep();
  expect(rig.user("git diff --name-only main omh/s01")).toBe("dist");
});

test("a mark that replaced a real value does not land", async () => {
  const rig = newRig({ "a.txt": "token = something-real\n" }).settings('carry_in = [".env"]');
  rig.user("echo API_KEY=sk-live-4f9a1c77e2b0 > .env");
  await rig.start();
  rig.agent("echo 'token = [secret:API_KEY]' > a.txt");
  expect(await refusalOf("cannot_land", rig.keep())).toMatch(/\[secret:NAME\] mark.*\na.txt/);
  rig.agent("git checkout -q a.txt; echo 'Logs show [secret:API_KEY] for the key.' >> a.txt");
  await rig.keep();
  expect(rig.show("a.txt")).toContain("Logs show");
});

describe("what the user has taken off", () => {
  test.each([
    ["clean", "put 9 next", "mine next"],
    ["conflicting", "put 3 next", "next"],
  ])("an amended commit stays off, with a %s commit after it", async (kind, edit, lines) => {
    const rig = await newRig(LINES).start();
    rig.agent("put 3 agent; touch junk; save one");
    await rig.keep();
    commitOnBranch(rig, "git rm -q junk; put 3 mine; git commit -qa --amend -m amended");
    rig.agent(`${edit}; save two; touch loose`);
    for (const attempt of [() => rig.keep(), () => rig.squash()])
      expect(await refusalOf("behind", attempt())).toMatch(/rewritten there[\s\S]*omh s01 sync/);
    expect(await rig.sync()).toMatchObject({ outcome: kind === "clean" ? "rebased" : "conflicts" });
    if (kind !== "clean") rig.agent("git checkout -q --theirs a.txt; git add a.txt; git rebase --continue");
    await rig.keep();
    expect(rig.subjects()).toEqual(["amended", "two", "Work in progress before a sync"]);
    expect([rig.changedLines(), rig.user("git ls-tree --name-only omh/s01")]).toEqual([
      lines,
      "a.txt\nloose",
    ]);
  });

  test("a commit that was reset away lands again with a warning", async () => {
    const rig = await newRig(LINES).start();
    rig.agent("put 3 one; save one; put 9 two; save two");
    const { tip } = await rig.keep();
    rig.user("git update-ref refs/heads/omh/s01 omh/s01~");
    await rig.keep();
    expect(rig.said.join()).toContain(`1 commit (${tip.slice(0, 7)}) that had been taken off omh/s01`);
  });

  test("merge names a commit that trunk has dropped, until a rebase leaves it out", async () => {
    const rig = newRig(LINES);
    rig.user("touch bad; save bad");
    await rig.start();
    rig.agent("put 3 one; save one");
    rig.user("git reset -q --hard HEAD~; put 9 trunk; save newer");
    await rig.sync();
    await rig.keep();
    await rig.merge({ dryRun: true });
    expect(rig.said.splice(0).join()).toMatch(/still has 1 commit .* omh s01 sync --rebase/);
    await rig.sync(undefined, { rebase: true });
    await rig.keep();
    await rig.merge();
    expect([rig.said, rig.user("ls")]).toEqual([[], "a.txt"]);
  });
});
