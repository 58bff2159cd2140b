import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import type { Session } from "../../src/core/session.ts";
import { readLedger, writeLedger } from "../../src/git/ledger.ts";
import { readWork } from "../../src/git/work-state.ts";
import { mergeSession } from "../../src/session/work/merge.ts";
import { pushSession } from "../../src/session/work/push.ts";
import { lossesOf, removeSession } from "../../src/session/work/remove.ts";
import { syncEach } from "../../src/session/work/sync-each.ts";
import { newRig, type Rig, refusalOf } from "./rig.ts";

const FILES = { shared: "1\n2\n3\n4\n5\n6\n7\n8\n9\n", doomed: "x\n" };
const merge = (rig: Rig) => mergeSession(rig.session, {}, rig.reporter);
const remove = (rig: Rig, yes = false) => removeSession(rig.session, { yes }, rig.reporter);

test("sync merges trunk into the files, and the agent's commits land on top of it", async () => {
  const rig = await newRig(FILES).start();
  rig.agent("sed -i s/9/agent/ shared; save mine; echo loose > loose");
  rig.user("sed -i s/1/trunk/ shared; git rm -q doomed; save theirs");
  expect(await readWork(rig.session)).toMatchObject({ behind: 1 });
  expect(await rig.sync()).toMatchObject({ outcome: "merged", files: 2 });
  expect(rig.agent("git status --short; ls -m; git log -1 --format=%s; git fsck --no-dangling")).toBe(
    `loose, shared\nbase moved to ${rig.user("git rev-parse --short=7 main")}`,
  );
  expect(await readWork(rig.session)).toMatchObject({
    behind: 0,
    pending: 2,
    changedFiles: ["loose", "shared"],
  });
  expect(await rig.sync()).toMatchObject({ outcome: "up to date" });
  await rig.keep();
  expect(rig.subjects()).toEqual(["mine", "Work in progress before a sync"]);
  expect(rig.show("shared")).toMatch(/^trunk[\s\S]*agent$/);
});

test.each(["keep", "squash"])(
  "a conflict stays uncommitted and labelled, and %s lands its resolution",
  async (how) => {
    const rig = await newRig(FILES).start();
    rig.agent("sed -i s/5/agent/ shared; save mine");
    rig.user("sed -i s/5/trunk/ shared; echo new > new; save theirs");
    expect(await rig.world.omh(["s", "sync"])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("conflicts in:\n  shared"),
    });
    expect(rig.agent("git status --short; grep '^[<>]' shared")).toBe(" M shared\n<<<<<<< s01\n>>>>>>> main");
    expect(await refusalOf(rig[how]())).toContain("conflict markers");
    rig.agent("sed -i '/^[<=>]/d' shared; save resolved");
    await rig[how]();
    expect(rig.subjects()).toEqual(
      how === "keep" ? ["mine", "Merge main into omh/s01", "resolved"] : ["Squashed"],
    );
    expect(await merge(rig)).toMatchObject({ outcome: "fast-forward" });
    expect(rig.user("sed -n 5,6p shared; cat new")).toBe("agent\ntrunk\nnew");
  },
);

test("syncing many stops at the first conflict or refusal, and touches no session after it", async () => {
  const rig = newRig(FILES);
  const all: Session[] = [];
  for (const script of ["touch a", "touch b", "sed -i s/5/agent/ shared", "touch c", "git switch -qd", ":"]) {
    (await rig.start()).agent(script);
    all.push(rig.session);
  }
  rig.user("sed -i s/5/trunk/ shared; save theirs");
  const syncAll = async () => {
    const options = { base: undefined, down: undefined, dryRun: false };
    const { sessions, skipped, refusal } = await syncEach(rig.session.repo, all, options, rig.reporter);
    const untouched = all.filter(
      ({ worktree }) => readFileSync(join(worktree, "shared"), "utf8") === FILES.shared,
    );
    expect(untouched.map(({ id }) => id)).toEqual(skipped);
    return [...sessions.map(({ id, outcome }) => `${id} ${outcome}`), refusal?.message];
  };
  expect(await syncAll()).toEqual(["s01 merged", "s02 merged", "s03 conflicts", undefined]);
  expect((await syncAll()).slice(2)).toEqual([
    "s03 up to date",
    "s04 merged",
    "the sandbox of s05 has a detached HEAD",
  ]);
});

describe("a sync while the last one's conflict stands", () => {
  const markers = (trunk: string) => `<<<<<<< s01\nagent\n=======\n${trunk}\n>>>>>>> main`;
  const conflictIn = (rig: Rig) => rig.agent("sed -n '/^</,/^>/p' shared");
  const everCommitted = (rig: Rig) => rig.agent("git log --all -p");

  async function beforeConflict(): Promise<Rig> {
    const rig = await newRig(FILES).start();
    rig.agent("sed -i s/5/agent/ shared; save mine");
    rig.user("sed -i s/5/trunk/ shared; save theirs");
    return rig;
  }

  test("brings the rest, and shows the conflict against the newest trunk until that withdraws it", async () => {
    const rig = await beforeConflict();
    await rig.sync();
    expect(await rig.sync()).toMatchObject({ outcome: "up to date" });
    expect(rig.said).toEqual(["s01 still has conflicts from its last sync:\nshared"]);

    rig.agent("echo loose > loose");
    for (const [change, trunk] of [
      ["touch new", "trunk"],
      ["sed -i s/trunk/newer/ shared", "newer"],
      ["sed -i s/newer/newest/ shared", "newest"],
    ]) {
      rig.user(`${change}; save theirs`);
      expect(await rig.sync()).toMatchObject({ outcome: "conflicts", files: 1, conflicts: ["shared"] });
      expect(conflictIn(rig)).toBe(markers(trunk));
      expect(rig.agent("git status --short")).toBe(" M shared");
    }
    rig.user("sed -i 's/newest/5/; s/1/first/' shared; save withdrawn");
    expect(await rig.sync()).toMatchObject({ outcome: "merged", conflicts: [] });
    const note = readFileSync(join(rig.session.shadow, "omh-note"), "utf8");
    expect(note.match(/^\w+$|conflicts/gm)).toEqual(["shared", "new", "shared", "shared", "shared"]);
    expect(everCommitted(rig)).not.toContain("<<<<<<<");
    await rig.keep();
    expect(await merge(rig)).toMatchObject({ outcome: "fast-forward" });
    expect(rig.user("echo $(cat shared loose; ls new)")).toBe("first 2 3 4 agent 6 7 8 9 loose new");
  });

  test.each([true, false])("keeps what the agent has begun (conflicts listed: %s)", async (isListed) => {
    const rig = await beforeConflict();
    await rig.sync();
    if (!isListed) writeLedger(rig.session, { ...readLedger(rig.session), conflicts: undefined });
    rig.agent("sed -i s/9/begun/ shared");
    rig.user("sed -i s/1/first/ shared; save theirs");
    expect(await rig.sync()).toMatchObject({ conflicts: ["shared"] });
    const text = `first\n2\n3\n4\n${markers("trunk")}\n6\n7\n8\nbegun`;
    expect(rig.agent("cat shared")).toBe(text);

    for (const change of ["sed -i s/trunk/newer/ shared", "git reset -q --hard HEAD~; git mv shared moved"]) {
      rig.user(`${change}; save theirs`);
      expect(await refusalOf(rig.sync())).toMatch(/main has changed what s01 is still resolving.*\nshared\n/);
      expect(rig.agent("cat shared")).toBe(text);
    }
    rig.agent("sed -i '/^[<=>]/d' shared");
    expect(await rig.sync()).toMatchObject({ outcome: "merged" });
    expect(everCommitted(rig)).not.toContain("<<<<<<<");
    await rig.keep();
    expect(rig.show("moved")).toBe("first\n2\n3\n4\nagent\ntrunk\n6\n7\n8\nbegun");
  });

  test.each(["its ledger", "the sandbox's branch"])(
    "finishes one that was killed before writing %s",
    async (step) => {
      const rig = await beforeConflict();
      const before = readLedger(rig.session);
      await rig.sync();
      if (step === "its ledger")
        writeLedger(rig.session, { ...before, conflicts: readLedger(rig.session).conflicts });
      rig.agent("git reset -q --soft HEAD~");
      expect(await rig.sync()).toMatchObject({ conflicts: ["shared"] });
      expect(conflictIn(rig)).toBe(markers("trunk"));
      rig.agent("sed -i '/^[<=>]/d' shared; save resolved");
      await rig.keep();
      expect(rig.subjects()).toEqual(["mine", "Merge main into omh/s01", "resolved"]);
    },
  );

  test("does not drop trunk's side for that of another branch", async () => {
    const rig = await beforeConflict();
    await rig.sync();
    rig.user("git switch -q -c other HEAD~; sed -i s/5/other/ shared; save other");
    expect(await refusalOf(rig.sync("other"))).toContain("still resolving");
    expect(conflictIn(rig)).toBe(markers("trunk"));
  });

  test("takes markers that no sync wrote for ordinary work", async () => {
    const rig = await beforeConflict();
    await rig.sync();
    rig.agent("cp shared fixture; sed -i '/^[<=>]/d' shared");
    rig.user("touch new; save theirs");
    expect(await rig.sync()).toMatchObject({ outcome: "merged" });
    expect(rig.agent("git show HEAD:fixture")).toContain(markers("trunk"));
  });
});

test("going back to before a sync cannot reverse trunk, and a second sync mends it", async () => {
  const rig = await newRig(FILES).start();
  rig.agent("sed -i s/9/agent/ shared; save mine");
  for (const change of [
    "sed -i s/1/first/ shared; git rm -q doomed",
    "sed -i s/first/trunk/ shared; touch new",
  ]) {
    rig.user(`${change}; save theirs`);
    await rig.sync();
  }
  rig.agent("git reset -q --hard HEAD~2; echo later > later");
  const before = rig.fingerprint();
  for (const land of [() => rig.squash(), () => rig.keep()]) {
    expect(await refusalOf(land())).toMatch(/undo changes of main\ndoomed\nnew\nshared\n.*omh s01 sync/);
  }
  expect(rig.fingerprint()).toBe(before);
  rig.user("touch newer; save theirs");
  expect(await rig.sync()).toMatchObject({ outcome: "merged", files: 4 });
  await rig.keep();
  expect(rig.user("git diff --name-status main omh/s01")).toBe("A\tlater\nM\tshared");
  expect(rig.show("shared")).toMatch(/^trunk[\s\S]*agent$/);

  rig.agent("git reset -q --soft refs/omh/start; save 'all in one'");
  await rig.squash();
  rig.agent("sed -i s/trunk/deliberate/ shared; save edited");
  await rig.keep();
  expect(rig.show("shared")).toMatch(/^deliberate/);
});

test.each([true, false])(
  "a conflict that the agent resets away comes back (syncs listed: %s)",
  async (isListed) => {
    const rig = await newRig(FILES).start();
    rig.agent("sed -i s/5/agent/ shared; save mine");
    rig.user("sed -i s/5/trunk/ shared; save theirs");
    await rig.sync();
    if (!isListed) writeLedger(rig.session, { ...readLedger(rig.session), syncs: undefined });
    rig.agent("git reset -q --hard HEAD~");
    expect(await refusalOf(rig.squash())).toContain("undo changes of main\nshared");
    expect(await rig.sync()).toMatchObject({ conflicts: ["shared"] });
    rig.agent("sed -i '/^[<=>]/d' shared; save resolved");
    await rig.keep();
    expect(rig.subjects()).toEqual(["mine", "Merge main into omh/s01", "resolved"]);
    expect(rig.show("shared")).toContain("agent\ntrunk");
  },
);

test("merge refuses to touch uncommitted work, ignored files included, and otherwise merges", async () => {
  const rig = await newRig(FILES).start();
  expect(await refusalOf(merge(rig))).toContain("nothing has landed");
  rig.agent("sed -i s/9/agent/ shared; echo agent > local; save mine");
  await rig.keep();
  rig.user(
    "sed -i s/1/trunk/ shared; save theirs; echo local >> .git/info/exclude; echo precious > local; echo wip >> shared",
  );
  const before = rig.fingerprint();
  expect(await refusalOf(merge(rig))).toMatch(/not committed\nlocal\nshared/);
  rig.user("rm local; git checkout -q shared; sed -i s/9/clash/ shared; git commit -qam clash");
  expect(await refusalOf(merge(rig))).toContain("conflicts with main");
  rig.user("git reset -q --hard HEAD~; echo unrelated >> doomed");
  expect(rig.user("git for-each-ref")).toBe(before.split("\n").slice(0, 2).join("\n"));
  expect(await merge(rig)).toMatchObject({ outcome: "merge commit", files: 2 });
  expect(rig.user("git status --short; sed -n '1p;9p' shared")).toBe(" M doomed\ntrunk\nagent");
  expect(await readWork(rig.session)).toMatchObject({ state: "landed" });
  expect(await remove(rig)).toMatchObject({ branchKept: undefined });
});

test("push needs a name once, and never forces", async () => {
  const rig = newRig(FILES);
  rig.user("git clone -q --bare . ../origin.git; git remote add origin ../origin.git");
  await rig.start();
  const push = (name?: string) => pushSession(rig.session, name, {}, rig.reporter);
  rig.agent("save one");
  await rig.keep();
  expect(await refusalOf(push())).toContain("needs a name");
  expect(await refusalOf(push("a..b"))).toContain("cannot be the name");
  await push("fix/it");
  expect(await readWork(rig.session)).toMatchObject({ state: "published" });
  rig.agent("save two");
  await rig.keep();
  await push();
  expect(rig.user("git -C ../origin.git log -1 --format=%s fix/it")).toBe("two");
  rig.user("git push -qf origin $(git commit-tree -p main -m other main^{tree}):refs/heads/fix/it");
  expect(await refusalOf(push())).toContain("has commits that omh/s01 lacks");
});

test("rm wants a yes for each kind of work that only the session holds", async () => {
  const rig = newRig(FILES).settings('carry_in = [".env"]');
  rig.user("echo A=1 > .env; git worktree add -q ../offline; mv ../offline ../away");
  await rig.start();
  const cases = [
    ["touch new", "1 uncommitted file: new", "rm new"],
    ["save one", "1 commit not yet kept", "git reset -q --hard HEAD~"],
    ["echo y > doomed; git stash -q", "stash@{0}", "git stash drop -q"],
    ["git switch -qc side; save one; git switch -q -; git pack-refs --all", "side", "git branch -qD side"],
    ["echo B=2 >> .env", "edits to carried files: .env", "echo A=1 > .env"],
    ["mv $GIT_DIR/HEAD $GIT_DIR/away", "cannot read", "mv $GIT_DIR/away $GIT_DIR/HEAD"],
  ];
  for (const [script, words, back] of cases) {
    rig.agent(script);
    expect(await refusalOf(remove(rig))).toContain(words);
    rig.agent(back);
  }
  rig.agent("git update-ref refs/omh/turn $(git commit-tree -m Turn HEAD^{tree})");
  expect(await lossesOf(rig.session)).toEqual([]);
  const first = rig.session;
  await rig.start();
  expect((await rig.world.omh(["s", "rm"])).stderr).toContain("say which session");
  expect((await rig.world.omh(["s09", "rm"])).stderr).toContain("no session s09");
  await rig.world.ok(["s01", "rm"]);
  expect([first.worktree, first.shadow, first.ledger, first.run].filter(existsSync)).toEqual([]);
  expect(rig.user("git branch --list 'omh/*' --format='%(refname:short)'; ls -m .git/worktrees")).toBe(
    "omh/s02\noffline, omh-s02",
  );
});

test("rm deletes a squashed branch, but not one that differs from trunk by whitespace", async () => {
  for (const [onTrunk, isKept] of [
    ["a b", false],
    ["a  b", true],
  ] as const) {
    const rig = await newRig(FILES).start();
    rig.agent("sed -i 's/9/a/' shared; save one; sed -i 's/a/a b/' shared; save two");
    await rig.keep();
    rig.user(
      `sed -i 1i0 shared; save other; sed -i 's/9/${onTrunk}/' shared; save squashed; sed -i 's/b$/later/' shared; save later`,
    );
    expect(Boolean((await remove(rig)).branchKept)).toBe(isKept);
    expect(rig.user("git branch --list omh/s01") !== "").toBe(isKept);
  }
});

test("nothing that the sandbox wrote runs on the host, or leads out of the session", async () => {
  const rig = newRig({ ...FILES, "dir/f": "f\n", "hooks/README": "" });
  const { dir } = rig.world;
  const trap = join(dir, "trap");
  rig.world.write(trap, `#!/bin/sh\ntouch ${dir}/ran\ncat\n`, 0o755);
  rig.user(`git clone -q --bare . ../origin.git; git remote add origin ../origin.git; mkdir ../outside; echo private > ../outside/f
    git config core.hooksPath hooks; for key in filter.t.clean filter.t.smudge diff.t.textconv diff.t.command merge.t.driver; do git config $key ${trap}; done`);
  await rig.start();
  rig.user("echo trunk >> dir/f; echo new > dir/new; sed -i s/1/trunk/ shared; save theirs");
  rig.agent(`for hook in pre-commit post-commit commit-msg reference-transaction post-index-change pre-push post-merge post-checkout; do cp ${trap} hooks/$hook; done
    echo '* filter=t diff=t merge=t' > .gitattributes; sed -i s/9/agent/ shared; git -c core.hooksPath=/dev/null add -A; git -c core.hooksPath=/dev/null commit -qm traps
    rm -r dir; ln -s ${dir}/outside dir
    (unset GIT_DIR GIT_WORK_TREE; git init -q nested; git -C nested config core.fsmonitor ${trap})
    git config core.fsmonitor ${trap}; cd $GIT_DIR; echo ${rig.checkout}/.git > commondir; cd ../..
    mkdir -p objects/info objects/00; echo ${dir}/outside > objects/info/alternates; mkfifo objects/00/${"0".repeat(38)}`);
  const run = (...args: string[]) =>
    rig.world.omh(args, { env: { GIT_DIR: "/nonexistent", GIT_EXTERNAL_DIFF: trap } });
  expect((await run("s")).stdout).toContain("1 commit to keep");
  expect((await run("s", "diff", "-p")).stdout).toMatch(/^(?![\s\S]*private)[\s\S]*\+agent/);
  expect((await run("s", "commit", "--keep")).stderr).toContain("git repository inside");
  rig.agent("rm -rf nested");
  expect((await run("s", "sync")).stdout).toContain("conflicts in");
  rig.agent("rm -rf dir dir~*");
  for (const args of [["log"], ["commit", "--keep"], ["push", "x"], ["merge"], ["rm"]]) {
    expect(await run("s", ...args)).toMatchObject({ code: 0 });
  }
  expect(existsSync(join(dir, "ran"))).toBe(false);
  expect(rig.user("cat ../outside/*")).toBe("private");
});
