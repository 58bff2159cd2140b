import { expect, test } from "vitest";
import { pushSession } from "../../src/work/push.ts";
import { readWork } from "../../src/work/state.ts";
import { refusalOf } from "../support/refusals.ts";
import { newRig, type Rig } from "./rig.ts";

const FILES = { shared: "1\n2\n3\n4\n5\n6\n7\n8\n9\n", doomed: "x\n" };

const withOrigin = (rig: Rig) =>
  rig.user("git clone -q --bare . ../origin.git; git remote add origin ../origin.git; git fetch -q");

test("merge refuses to touch uncommitted work, ignored files included, and otherwise merges", async () => {
  const rig = await newRig(FILES).start();
  expect(await refusalOf("nothing_to_do", rig.merge())).toContain("nothing has landed");
  rig.agent("sed -i s/9/agent/ shared; echo agent > local; save mine");
  await rig.keep();
  rig.user(
    "sed -i s/1/trunk/ shared; save theirs; echo local >> .git/info/exclude; echo precious > local; echo wip >> shared",
  );
  const before = rig.fingerprint();
  expect(await refusalOf("would_lose_work", rig.merge())).toMatch(/not committed\nlocal\nshared/);
  rig.user("rm local; git checkout -q shared; sed -i s/9/clash/ shared; git commit -qam clash");
  expect(await refusalOf("conflict", rig.merge())).toContain("conflicts with main");
  rig.user("git reset -q --hard HEAD~; echo unrelated >> doomed");
  expect(rig.user("git for-each-ref")).toBe(before.split("\n").slice(0, 2).join("\n"));
  expect(await rig.merge()).toMatchObject({ outcome: "merge commit", files: 2 });
  expect(rig.user("git status --short; sed -n '1p;9p' shared")).toBe(" M doomed\ntrunk\nagent");
  expect(await readWork(rig.session)).toMatchObject({ state: "landed" });
  expect(await rig.remove()).toMatchObject({ branchKept: undefined });
});

test("merge --squash makes one ordinary commit, once", async () => {
  const rig = await newRig(FILES).start();
  rig.agent("touch a; save one; touch b; save two");
  await rig.keep();
  rig.user("touch c; save theirs");
  await rig.world.ok(["s", "merge", "--squash"]);
  expect(rig.user("git log -1 --format=%B; git log --format=%s; git status --short; ls -m")).toBe(
    "one\n\n* one\n* two\n\none\ntheirs\nStart\na, b, c, doomed, shared",
  );
  expect(await rig.merge({ squash: true })).toMatchObject({ outcome: "already merged" });
  expect(await rig.remove()).toMatchObject({ branchKept: undefined, discarded: [] });
});

test("push needs a name once, and forces only when asked", async () => {
  const rig = newRig(FILES);
  withOrigin(rig);
  await rig.start();
  const push = (name?: string) => pushSession(rig.session, name, {}, rig.reporter);
  rig.agent("save one");
  await rig.keep();
  expect(await refusalOf("invalid_input", push())).toContain("needs a name");
  expect(await refusalOf("usage", push("a..b"))).toContain("cannot be the name");
  await push("fix/it");
  expect(await readWork(rig.session)).toMatchObject({ state: "published" });
  rig.agent("save two");
  await rig.keep();
  await push();
  expect(rig.user("git -C ../origin.git log -1 --format=%s fix/it")).toBe("two");
  rig.user("git push -qf origin $(git commit-tree -p main -m other main^{tree}):refs/heads/fix/it");
  expect(await refusalOf("behind", push())).toContain("has commits that omh/s01 lacks");
});

test("push --force replaces rewritten commits, and never what somebody else has pushed", async () => {
  const rig = newRig(FILES);
  withOrigin(rig);
  await rig.start();
  const push = (force = false) => pushSession(rig.session, "fix", { force }, rig.reporter);
  const remote = () => rig.user("git -C ../origin.git log --format=%s main..fix");
  rig.agent("touch a; save one");
  await rig.keep();
  await push();
  rig.agent("git commit -q --amend -m amended");
  await rig.keep();
  expect(await refusalOf("behind", push())).toContain("omh s01 push --force");
  await push(true);
  expect(remote()).toBe("amended");

  // A fetch makes git's own default lease useless, so this one is what omh pushed.
  rig.user(
    "git clone -q -b fix ../origin.git ../other; (cd ../other; touch b; save colleague; git push -q); git fetch -q",
  );
  rig.agent("touch c; save two");
  await rig.keep();
  expect(await refusalOf("behind", push(true))).toMatch(/has commits that omh\/s01 lacks[\s\S]*omh s01 sync/);
  expect(remote()).toBe("colleague\namended");
  await rig.sync();
  await rig.keep();
  await push();
  expect(rig.user("git -C ../origin.git ls-tree --name-only fix")).toBe("a\nb\nc\ndoomed\nshared");
});

test("push --force works once a rebase has copied what others pushed, or after the user's own push", async () => {
  const rig = newRig(FILES);
  withOrigin(rig);
  await rig.start();
  const push = (name = "fix") => pushSession(rig.session, name, { force: true }, rig.reporter);
  const remote = () => rig.user("git -C ../origin.git log --format=%s fix").split("\n");
  rig.agent("touch a; save one");
  await rig.keep();
  await push();
  rig.user(
    "git clone -q -b fix ../origin.git ../other; (cd ../other; touch b; save colleague; git push -q); touch t; save trunk",
  );
  await rig.sync(undefined, { rebase: true });
  await rig.keep();
  await push();
  expect(remote()).toEqual(["colleague", "one", "trunk", "Start"]);

  rig.agent("save two");
  await rig.keep();
  rig.user("git push -q origin omh/s01:fix");
  rig.agent("git commit -q --allow-empty --amend -m amended");
  await rig.keep();
  await push();
  expect(remote()[0]).toBe("amended");

  rig.user("save newer; git push -q origin main");
  await rig.sync();
  rig.agent("git reset -q --hard HEAD~");
  await rig.keep();
  expect(await refusalOf("behind", push("main"))).toContain("has commits that omh/s01 lacks");
});

test("a push fails if commits were taken off the remote after the caller had looked", async () => {
  const rig = newRig(FILES);
  withOrigin(rig);
  await rig.start();
  rig.agent("save bad");
  await rig.keep();
  const { commit } = await pushSession(rig.session, "fix", {}, rig.reporter);
  rig.agent("save next");
  await rig.keep();
  rig.user("git push -qf origin main:fix");
  await refusalOf("behind", pushSession(rig.session, "fix", { force: true, seenAt: commit }, rig.reporter));
  expect(rig.user("git -C ../origin.git log --format=%s fix")).toBe("Start");
});

test("push scans what the host's git has committed in the worktree", async () => {
  const rig = newRig(FILES).settings('carry_in = [".env"]');
  withOrigin(rig);
  rig.user("echo API_KEY=sk-live-4f9a1c77e2b0 > .env");
  await rig.start();
  rig.user(
    `cd ${rig.session.worktree}; cut -d= -f2 .env > leak; git add leak; git commit -qm 'By hand'; git rm -q leak; git commit -qm Gone`,
  );
  const refusal = await refusalOf("secret_found", pushSession(rig.session, "fix", {}, rig.reporter));
  expect(refusal).toMatch(/nothing was pushed\n.*leak holds the value of API_KEY/);
  expect(refusal).not.toContain("4f9a1c77e2b0");
  expect(rig.user("git -C ../origin.git branch --list fix")).toBe("");
});
