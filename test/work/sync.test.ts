import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import type { Session } from "../../src/core/session.ts";
import { readWork } from "../../src/work/state.ts";
import { syncEach } from "../../src/work/sync-each.ts";
import { refusalOf } from "../support/refusals.ts";
import { newRig, type Rig } from "./rig.ts";
import { LINES } from "./scripts.ts";

/** The agent has changed line 5, and trunk lines 5 and 12. */
async function beforeConflict(): Promise<Rig> {
  const rig = await newRig(LINES).start();
  rig.agent("put 5 agent; save mine");
  rig.user("put 5 trunk; put 12 twelve; save theirs");
  return rig;
}

test("sync is a merge of trunk's own commit, and the agent's commits land with it", async () => {
  const rig = await newRig({ ...LINES, doomed: "x\n" }).start();
  rig.agent("put 9 agent; save mine; echo loose > loose");
  rig.user("put 1 trunk; git rm -q doomed; save theirs; git tag v2");
  expect(await readWork(rig.session)).toMatchObject({ behind: 1 });
  expect(await rig.sync()).toMatchObject({ outcome: "merged", files: 2 });
  const trunk = rig.user("git rev-parse main");
  expect(rig.agent("git status --short; ls -m; git rev-parse HEAD^2 main v2; git fsck --no-dangling")).toBe(
    ["a.txt, loose", trunk, trunk, trunk].join("\n"),
  );
  expect(await readWork(rig.session)).toMatchObject({
    behind: 0,
    pending: 3,
    changedFiles: ["a.txt", "loose"],
  });
  expect(await rig.sync()).toMatchObject({ outcome: "up to date" });
  await rig.keep();
  expect(rig.subjects()).toEqual(["mine", "Work in progress before a sync", "Merge main into omh/s01"]);
  expect(rig.changedLines()).toBe("trunk agent");
});

test("with no work waiting, the branch follows at once", async () => {
  const rig = await newRig(LINES).start();
  rig.user("put 1 trunk; save theirs");
  await rig.sync();
  expect(rig.user("git rev-parse omh/s01")).toBe(rig.user("git rev-parse main"));
  expect(await readWork(rig.session)).toMatchObject({ state: "clean" });
});

describe("a conflict is git's own", () => {
  test.each(["keep", "squash"])("nothing lands until it is resolved, and then %s lands it", async (how) => {
    const rig = await beforeConflict();
    expect(await rig.world.omh(["s", "sync"])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("conflicts in:\n  a.txt"),
    });
    expect(rig.agent("git status --short; grep '^[<>]' a.txt")).toBe("UU a.txt\n<<<<<<< HEAD\n>>>>>>> main");
    expect(rig.agent("grep -c UNTR $GIT_DIR/index || true")).toBe("0");
    expect(await rig.world.ok(["s"])).toMatch(/1 conflict in a merge[\s\S]*s01 has conflicts in a.txt/);
    expect(await rig.world.ok(["s", "log"])).toMatch(/unresolved conflict[\s\S]*sync --abort/);
    expect(await refusalOf("unresolved", rig[how]())).toContain("1 unresolved conflict");
    rig.agent("git add a.txt");
    expect(await refusalOf("unresolved", rig[how]())).toContain("conflict markers");
    rig.agent("sed -i '/^[<=>]/d' a.txt; git add a.txt");
    await rig[how]();
    expect(rig.subjects()).toEqual(how === "keep" ? ["mine", "Merge main into omh/s01"] : ["Squashed"]);
    expect(await rig.merge()).toMatchObject({ outcome: "fast-forward" });
    expect(rig.changedLines("main")).toBe("agent trunk twelve");
    expect(rig.agent("git status --short; git rev-parse HEAD")).toBe(rig.user("git rev-parse main"));
  });

  test("checkout, --theirs, --ours and --abort do what they do in any clone", async () => {
    const rig = await beforeConflict();
    await rig.sync();
    expect(() => rig.agent("git checkout -- a.txt")).toThrow("unmerged");
    expect(
      rig.agent(
        "git checkout -q --theirs a.txt; sed -n 5p a.txt; git checkout -q --ours a.txt; sed -n 5p a.txt",
      ),
    ).toBe("trunk\nagent");
    expect(await refusalOf("unresolved", rig.keep())).toContain("unresolved");
    rig.agent("git merge --abort");
    await rig.keep();
    expect(await refusalOf("conflict", rig.merge())).toContain("conflicts with main");
    expect(rig.changedLines("main")).toBe("trunk twelve");
    expect(await rig.sync()).toMatchObject({ conflicts: ["a.txt"] });
  });

  test.each([
    ["binary", "printf 'a\\0' > f", "printf 't\\0' > f", "UU f"],
    ["modify/delete", "echo agent > f", "rm f", "UD f"],
    ["delete/modify", "rm f", "echo trunk > f", "DU f"],
    ["10 MB", "(echo agent; seq 1500000) > f", "(echo trunk; seq 1500000) > f", "UU f"],
  ])("a %s conflict cannot land", async (kind, ours, theirs, status) => {
    const rig = await newRig({ f: "base\n" }).start();
    rig.agent(`${ours}; save mine`);
    rig.user(`${theirs}; save theirs`);
    await rig.sync();
    expect(rig.agent("git status --short")).toBe(status);
    for (const land of [() => rig.keep(), () => rig.squash(), () => rig.keep("1")])
      expect(await refusalOf("unresolved", land())).toContain("unresolved");
    if (kind !== "10 MB") return;
    rig.agent("save careless");
    expect(await refusalOf("unresolved", rig.keep())).toContain("conflict markers");
  });

  test("another sync leaves it alone, and sync --abort goes back to the uncommitted files", async () => {
    const rig = await beforeConflict();
    const before = rig.agent("put 20 loose; touch new; git status --short; git rev-parse HEAD; cat a.txt");
    await rig.sync();
    expect(await rig.sync()).toMatchObject({ outcome: "unresolved" });
    rig.user("touch newer; save theirs");
    expect(await refusalOf("unresolved", rig.sync())).toContain("sync --abort");
    rig.agent("put 1 begun");
    await rig.world.ok(["s", "sync", "--abort"]);
    expect(rig.agent("git status --short; git rev-parse HEAD; cat a.txt")).toBe(before);
    expect(rig.agent("git show refs/omh/turn:a.txt")).toContain("begun");
    expect(await refusalOf("nothing_to_do", rig.abort())).toContain("nothing to abort");
  });

  test("it still lands after trunk was amended and pruned meanwhile", async () => {
    const rig = await beforeConflict();
    await rig.sync();
    rig.user(
      "put 20 amended; git commit -qa --amend -m amended; git reflog expire --expire=now --all; git gc -q --prune=now",
    );
    rig.agent("sed -i '/^[<=>]/d' a.txt; save resolved");
    await rig.keep();
    rig.user("git fsck --no-dangling");
    await rig.sync();
    rig.agent("git checkout -q --theirs a.txt; put 5 both; save again");
    await rig.keep();
    await rig.merge();
    expect(rig.changedLines("main")).toBe("both twelve amended");
  });
});

describe("--rebase", () => {
  test("puts landed and pending commits on trunk, and keep replaces the landed ones", async () => {
    const rig = await newRig(LINES).start();
    rig.agent("put 5 one; save one");
    await rig.keep();
    rig.agent("put 9 two; save two");
    rig.user("put 1 trunk; save theirs");
    expect(await rig.sync(undefined, { rebase: true })).toMatchObject({ outcome: "rebased" });
    expect(await rig.keep()).toMatchObject({ replaced: { commits: 1 } });
    expect(rig.user("git log --format=%s omh/s01")).toBe("two\none\ntheirs\nStart");
  });

  test.each(["continue", "abort"])("stops at a conflict, from which git inside can %s", async (how) => {
    const rig = await beforeConflict();
    const head = rig.agent("put 20 later; save later; git rev-parse HEAD");
    expect(await rig.sync(undefined, { rebase: true })).toMatchObject({ conflicts: ["a.txt"] });
    expect(await refusalOf("unresolved", rig.keep())).toContain("middle of a rebase");
    rig.agent(`sed -i '/^[<=>]/d' a.txt; git add a.txt; git rebase --${how}`);
    await rig.keep();
    if (how === "abort") expect(rig.user("git rev-parse omh/s01")).toBe(head);
    else
      expect([rig.subjects(), rig.changedLines()]).toEqual([["mine", "later"], "trunk agent twelve later"]);
  });

  test("does not replay what trunk has dropped", async () => {
    const rig = newRig(LINES);
    rig.user("put 1 mistake; save mistake");
    await rig.start();
    rig.agent("put 9 agent; save mine");
    rig.user("git reset -q --hard HEAD~; put 20 better; save better");
    await rig.sync(undefined, { rebase: true });
    await rig.keep();
    expect(rig.changedLines()).toBe("agent better");
  });
});

test("a session follows its own base, not trunk", async () => {
  const rig = newRig(LINES);
  rig.user(`git branch 4.x; put 1 master; save master; git clone -q . ../clone`);
  const origin = rig.checkout;
  rig.checkout = join(rig.world.dir, "clone");
  await rig.start({ base: "origin/4.x" });
  expect(await readWork(rig.session)).toMatchObject({ behind: 0 });
  rig.agent("put 9 backport; save backport");
  rig.user(`cd ${origin}; git switch -q 4.x; put 20 maintained; save maintained`);
  expect(await rig.sync()).toMatchObject({ outcome: "merged", base: expect.stringContaining("origin/4.x") });
  await rig.keep();
  expect(rig.changedLines()).toBe("backport maintained");
});

test("an agent that goes back to before a sync undoes nothing of trunk's", async () => {
  const rig = await newRig(LINES).start();
  rig.agent("put 9 agent; save mine");
  rig.user("put 1 trunk; save theirs");
  await rig.sync();
  await rig.keep();
  rig.agent("git reset -q --hard HEAD~; put 20 later");
  await rig.squash();
  await rig.merge();
  expect(rig.changedLines("main")).toBe("trunk agent later");
});

test("sync overwrites no file that git ignores", async () => {
  const rig = await newRig({ ".gitignore": "local\n" }).start();
  rig.agent("echo precious > local");
  rig.user("echo trunk > local; git add -f local; save theirs");
  expect(await refusalOf("would_lose_work", rig.sync())).toMatch(/overwrite.*\nlocal/);
  expect(rig.agent("cat local")).toBe("precious");
});

test("a sync that was killed between the files and the refs is finished, not taken for the agent's edits", async () => {
  const rig = await beforeConflict();
  const killed = await rig.world.omh(["s", "sync"], { env: { OMH_TEST_KILL_AT: "files-written" } });
  expect([killed.code, rig.agent("git status --short")]).toEqual([-1, " M a.txt"]);
  expect(await readWork(rig.session)).toMatchObject({ operation: "merge", conflicts: ["a.txt"] });
  expect(rig.agent("git status --short")).toBe("UU a.txt");
});

test("syncing many stops at the first conflict or refusal, and touches no session after it", async () => {
  const rig = newRig(LINES);
  const all: Session[] = [];
  for (const script of ["touch a", "touch b", "put 5 agent", "touch c", "git switch -qd", ":"]) {
    (await rig.start()).agent(script);
    all.push(rig.session);
  }
  rig.user("put 5 trunk; save theirs");
  const syncAll = async () => {
    const options = { base: undefined, down: undefined, dryRun: false };
    const { sessions, skipped, refusal } = await syncEach(rig.session.repo, all, options, rig.reporter);
    const untouched = all.filter(
      ({ worktree }) => readFileSync(join(worktree, "a.txt"), "utf8") === LINES["a.txt"],
    );
    expect(untouched.map(({ id }) => id)).toEqual(skipped);
    return [...sessions.map(({ id, outcome }) => `${id} ${outcome}`), refusal?.message];
  };
  expect(await syncAll()).toEqual(["s01 merged", "s02 merged", "s03 conflicts", undefined]);
  expect((await syncAll()).slice(2)).toEqual([
    "s03 unresolved",
    "s04 merged",
    "the sandbox of s05 has a detached HEAD",
  ]);
});

test.each([
  ["is still uncommitted", ""],
  ["the agent committed", "save merged"],
])("sync --rebase refuses to drop other work from a merge that %s", async (_, conclude) => {
  const rig = await beforeConflict();
  await rig.sync();
  rig.agent(`git checkout -q --theirs a.txt; git add a.txt; echo precious > new; ${conclude}`);
  rig.user("put 20 later; save later");
  const before = rig.agent("git rev-parse HEAD; git status --short");
  expect(await refusalOf("would_lose_work", rig.sync(undefined, { rebase: true }))).toMatch(
    /part of a merge\nnew\n/,
  );
  expect(rig.agent("git rev-parse HEAD; git status --short")).toBe(before);
  await rig.sync();
  await rig.keep();
  expect(rig.show("new")).toBe("precious");
});
