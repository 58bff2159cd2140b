import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { findLosses, lossesOf } from "../../src/work/losses.ts";
import { refusalOf } from "../support/refusals.ts";
import { newRig } from "./rig.ts";

const FILES = { shared: "1\n2\n3\n4\n5\n6\n7\n8\n9\n", doomed: "x\n" };

test("rm wants a yes for each kind of work that only the session holds", async () => {
  const rig = newRig({ ...FILES, ".gitignore": "built\n" }).settings('carry_in = [".env"]');
  rig.user("echo A=1 > .env; git worktree add -q ../offline; mv ../offline ../away");
  await rig.start();
  const cases = [
    ["touch new", "1 uncommitted file: new", "rm new"],
    ["save one", "1 commit not yet kept", "git reset -q --hard HEAD~"],
    ["echo y > doomed; git stash -q", "stash@{0}", "git stash drop -q"],
    ["git switch -qc side; save one; git switch -q -; git pack-refs --all", "side", "git branch -qD side"],
    [
      "git worktree add -q --detach $GIT_DIR/../../../second",
      "other git worktrees",
      "git worktree remove second",
    ],
    ["echo dist >> $GIT_DIR/../../info/exclude; touch dist", "uncommitted file: dist", "rm dist"],
    ["touch built; git add -f built", "uncommitted file: built", "git rm -qf built"],
    ["echo y > doomed; git add doomed; echo x > doomed", "uncommitted file: doomed", "git reset -q"],
    ["git update-index --assume-unchanged doomed; echo y > doomed", "file: doomed", "echo x > doomed"],
    ["echo B=2 >> .env", "edits to carried files: .env", "echo A=1 > .env"],
    ["mv $GIT_DIR/HEAD $GIT_DIR/away", "cannot read", "mv $GIT_DIR/away $GIT_DIR/HEAD"],
  ];
  for (const [script, words, back] of cases) {
    rig.agent(script);
    expect(await refusalOf("would_lose_work", rig.remove())).toContain(words);
    rig.agent(back);
  }
  rig.agent("git update-ref refs/omh/turn $(git commit-tree -m Turn HEAD^{tree})");
  expect(await lossesOf(rig.session)).toEqual([]);
  const first = rig.session;
  await rig.start();
  expect(await rig.world.refusal("ambiguous", ["s", "rm"])).toContain("say which session");
  expect(await rig.world.refusal("session_not_found", ["s09", "rm"])).toContain("no session s09");
  await rig.world.ok(["s01", "rm"]);
  expect([first.worktree, first.sandboxRepo, first.ledger, first.run].filter(existsSync)).toEqual([]);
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
    expect(Boolean((await rig.remove()).branchKept)).toBe(isKept);
    expect(rig.user("git branch --list omh/s01") !== "").toBe(isKept);
  }
});

test("a branch stays when its merge has been taken back, even after a sync", async () => {
  const rig = await newRig(FILES).start();
  rig.agent("touch work; save work");
  await rig.keep();
  rig.user("touch other; save other");
  await rig.merge();
  await rig.sync();
  rig.user("git reset -q --hard HEAD~");
  expect(await rig.remove()).toMatchObject({ branchKept: "it has commits that trunk lacks" });
  expect(rig.user("git ls-tree --name-only omh/s01 work")).toBe("work");
});

test("a branch with no commit of its own stays if nothing else has its start", async () => {
  const rig = newRig(FILES);
  rig.user("git switch -qc feature; touch only; save only; git switch -q main");
  await rig.start({ base: "feature" });
  rig.user("git branch -qD feature");
  expect(await rig.remove()).toMatchObject({ branchKept: "no other branch or tag has its commits" });
});

test("commits that had landed count again once the user has reset the branch", async () => {
  const rig = await newRig(FILES).start();
  rig.agent("touch work; save work");
  await rig.keep();
  rig.user("git update-ref refs/heads/omh/s01 main");
  expect(await refusalOf("would_lose_work", rig.remove())).toContain("1 commit not yet kept");
});

test("an answer covers only what the question showed", async () => {
  const rig = await newRig(FILES).start();
  rig.agent("echo 1 > first");
  const meanwhile = ["touch second", "echo 2 > first", ":"];
  const questions: string[] = [];
  const confirm = async (question: string) => {
    rig.agent(meanwhile[questions.push(question) - 1]);
    return questions.length < 3;
  };
  expect(await refusalOf("needs_consent", rig.remove({}, { ...rig.reporter, confirm }))).toContain(
    "s01 stays",
  );
  expect(questions[1]).toMatch(/has done more meanwhile[\s\S]*first, second/);
  expect(rig.agent("cat first second")).toBe("2");

  const { fingerprint } = await findLosses(rig.session);
  rig.agent("echo 3 > first");
  expect(await refusalOf("would_lose_work", rig.remove({ agreed: fingerprint }))).toContain(
    "exists nowhere else",
  );
  await rig.remove({ agreed: (await findLosses(rig.session)).fingerprint });
  expect(existsSync(rig.session.worktree)).toBe(false);
});

test("rm asks when it cannot tell whether a turn runs", async () => {
  const rig = await newRig(FILES).start();
  const env = { DOCKER_HOST: `unix://${rig.world.dir}/none.sock` };
  expect(await rig.world.refusal("would_lose_work", ["s", "rm"], { env })).toContain(
    "a turn that may be running",
  );
  expect(existsSync(rig.session.worktree)).toBe(true);
});
