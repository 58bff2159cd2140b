import { chmodSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { KILL_POINTS } from "../../src/core/kill-point.ts";
import { registrationOf } from "../../src/git/layout.ts";
import { readWork } from "../../src/work/state.ts";
import { refusalOf } from "../support/refusals.ts";
import { newRig } from "./rig.ts";

const THREE = "for n in 1 2 3; do echo $n > f$n; save c$n; done";

test("commits keep their ids, and the uncommitted files become one more on both sides", async () => {
  const rig = await newRig().start();
  rig.agent(`git switch -qc side; printf x > "$(printf 'caf\\351')"; save side; git switch -q -
    echo a > a; git add a; git commit -q --date '2020-01-02 03:04:05 +0530' --cleanup=verbatim -m 'First' -m '# body  '
    git merge -q --no-ff -m Merged side; echo left > left`);
  const head = rig.agent("git rev-parse HEAD");
  await rig.keep();
  expect(rig.subjects().sort()).toEqual(["First", "Merged", "Work in progress", "side"]);
  expect(rig.user("git log -1 --format='%an %cn %ai|%B|' omh/s01~2")).toBe(
    "Ada User Ada User 2020-01-02 03:04:05 +0530|First\n\n# body  \n|",
  );
  expect(rig.user("git rev-parse omh/s01~")).toBe(head);
  expect(rig.agent("git status --short; git rev-parse HEAD")).toBe(rig.user("git rev-parse omh/s01"));
  expect(rig.world.git(["status", "--short"], rig.session.worktree)).toBe("");
  expect(await readWork(rig.session)).toMatchObject({ state: "unpushed", pending: 0, uncommitted: 0 });
});

test("a selection lands in the order typed, and the rest stays pending", async () => {
  const rig = await newRig().start();
  rig.agent(`${THREE}; echo again > f2; save c4`);
  const refusals = [
    ["5", "not_found", "no commit 5"],
    ["3-1", "invalid_input", "backwards"],
    ["1,1", "invalid_input", "twice"],
    ["1-99999999999", "not_found", "no commit"],
    ["4", "conflict", "f2 conflicts"],
    ["0", "not_found", "no commit 0"],
  ] as const;
  for (const [selection, code, words] of refusals)
    expect(await refusalOf(code, rig.keep(selection))).toContain(words);
  expect(await rig.keep("3,1")).toMatchObject({ pending: 2 });
  expect(await refusalOf("invalid_input", rig.keep("1"))).toContain("landed already");
  await rig.keep();
  expect(rig.subjects()).toEqual(["c3", "c1", "c2", "c4"]);
});

test("after -m, --keep lands only what is new", async () => {
  const rig = await newRig({ ".gitignore": "dist\n" }).start();
  rig.agent(`${THREE}; touch dist; git add -f dist; save forced; echo loose > loose`);
  await rig.squash("  Verbatim #1\n\n# too");
  expect(rig.user("git log -1 --format=%B omh/s01; git ls-tree --name-only omh/s01 dist")).toBe(
    "  Verbatim #1\n\n# too\n\ndist",
  );
  rig.agent("echo 4 > f1; save c4");
  await rig.keep();
  expect(rig.subjects().slice(1)).toEqual(["c4"]);
});

test("each refusal leaves the repository alone, and its remedy works", async () => {
  const rig = await newRig().start();
  rig.agent(THREE);
  await rig.keep("1");
  const cases = [
    ["git switch -q --detach", "not_on_branch", "detached HEAD"],
    ["git switch -q --detach; save lost; git switch -q omh/s01", "cannot_land", "no branch reaches"],
    [
      "git switch -qc other HEAD~2; echo x > f3; save clash; git merge omh/s01 || true",
      "unresolved",
      "middle of a merge",
    ],
    ["git rebase omh/s01 || true", "unresolved", "middle of a rebase"],
    [
      "git switch -q omh/s01; git branch -qD other; env -u GIT_DIR -u GIT_WORK_TREE git init -q nested; touch nested/f",
      "cannot_land",
      "git repository inside",
    ],
  ] as const;
  for (const [script, code, words] of cases) {
    rig.agent(script);
    const before = rig.fingerprint();
    const refusal = await refusalOf(code, rig.keep());
    expect(refusal).toContain(words);
    expect(rig.fingerprint()).toBe(before);
    if (refusal.includes("sync --abort")) await rig.abort();
    else rig.agent(/shell -c '(.*)'/.exec(refusal)![1]);
  }
  rig.agent("printf '<<<<<<< a\\n1\\n=======\\n2\\n>>>>>>> b\\n' > marked");
  expect(await refusalOf("unresolved", rig.keep())).toContain("conflict markers");
  await rig.keep(undefined, { allowConflicts: true });
  expect(rig.subjects()).toEqual(["c1", "c2", "c3", "lost", "Work in progress"]);

  writeFileSync(join(registrationOf(rig.session), "HEAD"), `${rig.user("git rev-parse HEAD")}\n`);
  rig.user(/Put it back: (.*)/.exec(await refusalOf("branch_changed", rig.squash()))![1]);
  rig.agent("echo last > last");
  rmSync(rig.session.sandboxRepo, { recursive: true });
  expect(await refusalOf("repository_damaged", rig.keep())).toContain("it is gone");
  await rig.squash();
  expect(rig.show("last")).toBe("last");
});

test("commits that another branch reaches get a warning, and stay", async () => {
  const rig = await newRig().start();
  rig.agent(`git switch -q --detach; save tagged; git tag -am v1 v1; git switch -qc side; save side; git switch -q omh/s01
    git tag blob $(echo x | git hash-object -w --stdin); save one; git branch behind; save two`);
  await rig.keep();
  expect(rig.subjects()).toEqual(["one", "two"]);
  expect(rig.said).toEqual([expect.stringMatching(/other commits in side$/)]);
});

test("edits all over a wide folder land as git made them", async () => {
  const files = Object.fromEntries(Array.from({ length: 500 }, (_, n) => [`wide/f${n}`, `${n}`]));
  const rig = await newRig(files).start();
  rig.agent(`cd wide; for n in $(seq 60); do echo $n > f$((n * 7)).new; rm f$((n * 8)); save c$n; done
    rm f1*; mkdir f1; touch f1/f a{1..99} z; save many; rm -r f1; touch f1; save back`);
  await rig.keep();
  expect(rig.user("git fsck --strict; git log --format=%T omh/s01")).toBe(rig.agent("git log --format=%T"));
});

test("commits are signed if the user signs, and a failed signature or a moved branch loses nothing", async () => {
  const rig = await newRig().start();
  rig.agent(THREE);
  const signer = join(rig.world.dir, "signer");
  rig.user(`git config commit.gpgsign true; git config gpg.program ${signer}`);
  const sign =
    "cat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; printf -- '-----BEGIN PGP SIGNATURE-----\\nx\\n-----END PGP SIGNATURE-----\\n'";
  const useSigner = (script: string) => rig.world.write(signer, `#!/bin/sh\n${script}\n`, 0o755);
  useSigner("exit 1");
  const before = rig.fingerprint();
  expect(await refusalOf("git_not_configured", rig.keep())).toContain("could not sign");
  expect(rig.fingerprint()).toBe(before);

  useSigner(
    `env -u GIT_OBJECT_DIRECTORY git update-ref refs/heads/omh/s01 ${rig.user("git commit-tree -p main -m meanwhile main^{tree}")}; ${sign}`,
  );
  expect(await refusalOf("busy", rig.keep())).toContain("moved");
  useSigner(sign);
  await rig.keep();
  expect(rig.subjects().sort()).toEqual(["Merge the host's omh/s01", "c1", "c2", "c3", "meanwhile"]);
  expect(rig.user("git log --pretty=raw main..omh/s01").match(/^gpgsig/gm)).toHaveLength(4);
  expect(rig.agent("git status --short; git rev-parse HEAD")).toBe(rig.user("git rev-parse omh/s01"));
  rig.agent("save c4");
  expect((await rig.keep()).commits.map(({ subject }) => subject)).toEqual(["c4"]);
});

test.each(KILL_POINTS.commit)("a landing that was killed at %s lands once", async (point) => {
  const rig = await newRig().start();
  rig.agent(`${THREE}; echo loose > loose`);
  const { stderr } = await rig.world.omh(["s", "commit", "--keep"], { env: { OMH_TEST_KILL_AT: point } });
  expect(stderr).toBe(`killed at ${point}\n`);
  expect((await rig.keep()).commits).toHaveLength(point === "branch-moved" ? 0 : 4);
  expect(rig.subjects()).toEqual(["c1", "c2", "c3", "Work in progress"]);
  expect(await readWork(rig.session)).toMatchObject({ state: "unpushed" });
});

test("a side branch follows the commits that were signed, so merging it lands nothing twice", async () => {
  const rig = await newRig().start();
  rig.user(`ssh-keygen -q -t ed25519 -N '' -f ../key
    git config commit.gpgsign true; git config gpg.format ssh; git config user.signingkey "$PWD/../key"`);
  rig.agent(
    "touch mistake; save one; git switch -qc side; touch s; save side; git tag mark; git switch -q omh/s01",
  );
  await rig.keep();
  rig.agent("rm mistake; save two; git merge -q -m merged side");
  await rig.keep();
  expect(rig.subjects().sort()).toEqual(["merged", "one", "side", "two"]);
  expect(rig.user("git diff --name-only main omh/s01")).toBe("s");
  expect(rig.user("git log --pretty=raw main..omh/s01").match(/^gpgsig/gm)).toHaveLength(4);
});

test("an object that is not what its id says never enters, and -m takes the real file", async () => {
  const rig = await newRig().start();
  const [real, forged] = rig
    .agent("echo real > f; save f; git rev-parse HEAD:f; echo forged | git hash-object -w --stdin")
    .split("\n");
  const fileOf = (id: string) => join(rig.session.sandboxRepo, "objects", id.slice(0, 2), id.slice(2));
  chmodSync(fileOf(real), 0o644);
  writeFileSync(fileOf(real), readFileSync(fileOf(forged)));
  expect(await refusalOf("repository_damaged", rig.keep())).toContain("damaged");
  await rig.squash();
  expect(rig.show("f")).toBe("real");
  expect(rig.everyObject()).not.toContain("forged");
});

test("--edit reorders, melds and drops in the user's editor, and needs a terminal", async () => {
  const rig = await newRig().start();
  rig.agent(`${THREE}; echo 4 > f4; save c4`);
  await rig.world.refusal("needs_terminal", ["s", "commit", "--keep", "--edit"]);
  await rig.world.refusal("usage", ["s", "commit", "--keep", "-m", "x"]);
  const env = {
    GIT_SEQUENCE_EDITOR: "printf 'pick 3\\nreword 1\\nfixup 2\\n' >",
    GIT_EDITOR: "sed -i 1s/.*/Reworded/",
  };
  const terminal = rig.world.terminal(["s", "commit", "--keep", "--edit"], { env });
  await terminal.waitFor("1 commit still pending");
  await terminal.exited;
  expect(rig.subjects()).toEqual(["c3", "Reworded"]);
  expect(rig.show("f2")).toBe("2");
  expect(await rig.world.terminal(["s", "commit"], { env }).exited).toBe(0);
  expect(rig.show("f4")).toBe("4");
});

test("log, diff, the table and a dry run write nothing, and pass on no escape sequence", async () => {
  const rig = await newRig().start();
  rig.agent(
    "printf 'x\\033]0;t\\007\\n' > é; save \"$(printf 'one \\033[2J')\"; echo '* -diff' > .gitattributes; echo new > untracked",
  );
  const before = rig.fingerprint();
  const run = (...args: string[]) => rig.world.ok(args);
  expect(await run("s", "log")).toMatch(/1 +\w+ +one \\x1b\[2J[\s\S]*1 commit to keep, 2 uncommitted files/);
  expect(await run("s", "diff", "-p")).toMatch(/\+new\n[\s\S]*b\/é\n[\s\S]*\+x\\x1b\]0;t\\x07/);
  expect(await run("--color", "always", "s", "diff", "1", "-p")).toContain("\x1b[32m+x\\x1b");
  expect(await rig.world.refusal("not_found", ["s", "diff", "2"])).toContain("no commit 2");
  expect((await rig.world.json(["s"])).sessions[0].work).toMatchObject({
    state: "uncommitted",
    pending: 1,
    uncommitted: 2,
  });
  expect(await run("--dry-run", "s", "commit", "--keep")).toContain("Would land 2 commits");
  const paged = rig.world.terminal(["s", "diff"], { env: { GIT_PAGER: "sed s/^/paged:/" } });
  await paged.waitFor("paged: untracked");
  await paged.exited;
  expect(rig.fingerprint()).toBe(before);
});
