import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findRepo } from "../../src/git/repo.ts";
import { resolveStart } from "../../src/git/start.ts";
import { readWork } from "../../src/work/state.ts";
import { repairWorkspace } from "../../src/workspace/repair.ts";
import { discardWorkspace } from "../../src/workspace/workspace.ts";
import { refusalOf } from "../support/refusals.ts";
import { newRig, type Rig } from "./rig.ts";

const labelOf = async (root: string, options = {}) =>
  (await resolveStart(findRepo(root), { dryRun: false, ...options })).label;

function cloneOf(rig: Rig, flags: string): void {
  rig.user(`git config uploadpack.allowFilter true; git clone -q ${flags} "file://$PWD" ../clone`);
  rig.checkout = join(rig.world.dir, "clone");
}

test("a subfolder, a linked worktree and a session's worktree are all the same repository", async () => {
  const rig = await newRig({ "sub/f": "" }, 'My "App" 日本語').start();
  rig.user("git worktree add -q ../linked; git init -q ../a/api; git init -q ../b/api");
  rig.agent("env -u GIT_DIR -u GIT_WORK_TREE git init -q nested");
  for (const cwd of [
    `${rig.checkout}/sub`,
    `${rig.world.dir}/linked/sub`,
    `${rig.session.worktree}/nested`,
  ]) {
    expect(findRepo(cwd)).toEqual(rig.session.repo);
  }
  expect(findRepo(`${rig.world.dir}/a/api`).key).not.toBe(findRepo(`${rig.world.dir}/b/api`).key);
  expect(await refusalOf("not_found", labelOf(`${rig.world.dir}/a/api`))).toContain("no commit");
  rig.agent("rm -rf nested; echo x > x; save x");
  await rig.keep();
  expect(rig.subjects()).toEqual(["x"]);
});

test("a session forks from the default branch, or from what was asked for", async () => {
  const rig = newRig();
  rig.user(
    "git branch only-there; git switch -qc staging; save newer; git update-ref refs/pull/7/head $(git commit-tree -p main -m pr main^{tree})",
  );
  const pull = rig.user("git rev-parse --short=7 refs/pull/7/head");
  const origin = rig.checkout;
  cloneOf(rig, "");
  rig.user("git branch -q main origin/main; git switch -q --detach main");
  expect(await labelOf(rig.checkout)).toBe(`staging at ${rig.user("git rev-parse --short=7 staging")}`);
  expect(await labelOf(rig.checkout, { base: "only-there" })).toContain("origin/only-there at");
  expect(await labelOf(rig.checkout, { pr: "7" })).toBe(`pull request 7 at ${pull}`);
  expect(await refusalOf("not_found", labelOf(rig.checkout, { pr: "8" }))).toContain("no pull request 8");
  expect(await refusalOf("not_found", labelOf(rig.checkout, { base: "--all" }))).toContain("is not a branch");
  rig.world.git(["branch", "-D", "main"], origin);
  expect(await labelOf(origin)).toContain("staging at");
});

test("--dirty copies the checkout's changes, uncommitted, and leaves the checkout alone", async () => {
  const rig = newRig({ a: "a\n", b: "b\n", ".gitignore": "ignored\n" });
  rig.user(
    "git switch -qc feature; save own; echo changed > a; git rm -q b; mkdir d; echo new > d/new; touch ignored",
  );
  const [status, objects] = [rig.user("git status --short"), rig.user("git count-objects")];
  await rig.start({ dirty: true });
  expect(rig.agent("git status --short; ls; git fsck --no-dangling")).toBe(" M a\n D b\n?? d/\na\nd");
  expect([rig.user("git status --short"), rig.user("git count-objects")]).toEqual([status, objects]);
  await rig.squash();
  expect(rig.subjects()).toEqual(["own", "Squashed"]);
});

const CLONES = [
  ["shallow", "--depth 1", ""],
  ["blobless", "--filter=blob:none", ""],
  ["sparse", "--sparse", "git sparse-checkout set --sparse-index in"],
  ["sparse by pattern", "", "git sparse-checkout set --no-cone '/*' '!/out/'"],
  ["sparse and treeless", "--sparse --filter=tree:0", "git sparse-checkout set in"],
  ["separate git folder", "--separate-git-dir ../apart.git", ""],
];

test.each(["trunk", "none"].flatMap((history) => CLONES.map(([kind, ...rest]) => [kind, history, ...rest])))(
  "a %s clone, with history = %s, launches, syncs and harvests, and keeps its shape",
  async (kind, history, flags, then) => {
    const rig = newRig({ "in/a": "old\n", "out/b": "hidden\n", top: "top\n" }).settings(
      `history = "${history}"`,
    );
    rig.user("echo a > in/a; save Second");
    cloneOf(rig, flags);
    const shape =
      "git config --local --list; ls; git rev-parse --is-shallow-repository; git rev-list --objects --missing=print main | grep -c '^?' || true";
    const before = rig.user(`${then}\n${shape}`);
    await rig.start();
    expect(rig.agent("git status --short; git log -1 --format=; ls -m")).toBe(
      kind.includes("sparse") ? "in, top" : "in, out, top",
    );
    rig.agent("echo b > in/a; save one");
    await rig.keep();
    expect(rig.user(shape)).toBe(before);
    expect(rig.world.git(["status", "--short"], rig.session.worktree)).toBe("");

    rig.user("cd ../app; echo moved > out/b; echo moved > top; save Third");
    await rig.sync();
    rig.agent("echo c > in/a; save two");
    await rig.keep();
    expect(["in/a", "out/b", "top"].map((path) => rig.show(path))).toEqual(["c", "moved", "moved"]);
    if (!kind.includes("sparse")) return;
    rig.agent("mkdir out; echo mine > out/b");
    expect(await refusalOf("cannot_land", rig.keep())).toContain("was not shown");
  },
);

test("a SHA-256 repository works too", async () => {
  const rig = newRig();
  rig.user("git init -q -b main --object-format=sha256 ../wide; cd ../wide; echo a > a; save Start");
  rig.checkout = join(rig.world.dir, "wide");
  await rig.start();
  rig.agent("mkdir d; echo b > d/b; save one");
  await rig.keep();
  expect(rig.show("d/b") + rig.user("git fsck")).toBe("b");
});

test("a submodule's files are there, its gitlink stays, and edits in it are not dropped", async () => {
  const rig = newRig();
  rig.user(`git init -q -b main ../lib; (cd ../lib; echo lib > f; save lib)
    git -c protocol.file.allow=always submodule add -q ../lib libs/a; save submodule`);
  await rig.start();
  expect(rig.agent("git status --short; cat libs/a/f")).toBe("lib");
  rig.agent("echo edited > libs/a/f; echo x > x; save both");
  expect(await refusalOf("cannot_land", rig.keep())).toMatch(/inside a submodule[\s\S]*libs\/a\/f/);
  await rig.keep(undefined, { skipSubmodules: true });
  expect(rig.user("git diff --name-only main omh/s01")).toBe("x");
  expect(await readWork(rig.session)).toMatchObject({ state: "uncommitted", uncommitted: 1 });

  rig.agent("echo lib > libs/a/f; save back");
  rig.user("(cd libs/a; echo newer > f; save newer); save bump");
  await rig.sync();
  await rig.keep();
  expect(rig.agent("cat libs/a/f") + rig.user("git diff --name-only main omh/s01")).toBe("newerx");
});

test("a clean filter of the base stores ciphertext, and the plain bytes never enter", async () => {
  const rig = newRig({ ".gitattributes": "*.secret filter=crypt\n" });
  rig.world.write(join(rig.world.dir, "rot"), "#!/bin/sh\nexec tr a-z n-za-m\n", 0o755);
  rig.user(
    "git config filter.crypt.clean ../rot; git config filter.crypt.smudge ../rot; echo launchcode > a.secret; save secret",
  );
  await rig.start();
  expect(rig.agent("git status --short; cat a.secret")).toBe("launchcode");
  expect(rig.agent("git rev-parse HEAD; git show HEAD:a.secret")).toBe(
    `${rig.user("git rev-parse HEAD")}\nynhapupbqr`,
  );
  rig.agent("echo plainwords > a.secret; echo plaintext > b.secret; save changed");
  rig.user("mv ../rot ../gone");
  expect(await refusalOf("git_not_configured", rig.keep())).toContain("filter crypt failed");
  rig.user("mv ../gone ../rot; git config --rename-section filter.crypt filter.off");
  expect(await refusalOf("git_not_configured", rig.keep())).toContain("filter crypt, which is not set up");
  rig.user("git config --rename-section filter.off filter.crypt");
  await rig.keep();
  expect([rig.show("a.secret"), rig.show("b.secret")]).toEqual(["cynvajbeqf", "cynvagrkg"]);
  expect(rig.everyObject()).not.toMatch(/launchcode|plainwords|plaintext/);
  expect(await readWork(rig.session)).toMatchObject({ state: "unpushed" });
  expect(rig.agent("git status --short; git rev-parse HEAD")).toBe(rig.user("git rev-parse omh/s01"));

  rig.user("echo fromtrunk > c.secret; save theirs");
  await rig.sync();
  expect(rig.agent("git status --short; cat c.secret")).toBe("fromtrunk");
  rig.agent("cp c.secret copy.txt; save copied");
  expect(await refusalOf("secret_found", rig.keep())).toMatch(/in the clear\ncopy.txt/);
  rig.agent("git reset -q --hard HEAD~; rm .gitattributes; echo unguarded > a.secret; save 'no attributes'");
  await rig.keep();
  expect(rig.show("a.secret")).toBe("hathneqrq");
  expect(rig.everyObject()).not.toMatch(/launchcode|plainwords|plaintext|fromtrunk|unguarded/);
});

test("a filtered file is merged as plain text", async () => {
  const rig = newRig({ ".gitattributes": "*.secret filter=crypt\n" });
  rig.user(`git config filter.crypt.clean 'gzip -n'; git config filter.crypt.smudge gunzip
    printf 'word%s\\n' {1..9} > a.secret; save secret`);
  await rig.start();
  rig.agent("sed -i s/word1/byagent/ a.secret; save mine");
  rig.user("sed -i s/word9/bytrunk/ a.secret; save theirs");
  expect(await rig.sync()).toMatchObject({ outcome: "merged" });
  await rig.keep();
  await rig.merge();
  expect(rig.user("git status --short; sed -n '1p;9p' a.secret")).toBe("byagent\nbytrunk");
  expect(rig.everyObject()).not.toMatch(/word|byagent|bytrunk/);
});

test("the user's line ends, colours, aliases and ignore files change nothing, and are not changed", async () => {
  const rig = newRig({ lf: "a\nb\n", "win.bat": "a\r\n", ".gitattributes": "*.bat text eol=crlf\n" });
  rig.user(`printf '[core]\\nautocrlf=true\\npager=false\\n[color]\\nui=always\\n[alias]\\nlog=!false\\n[diff]\\nexternal=false\\n' >> ~/.gitconfig
    echo .idea >> .git/info/exclude`);
  const config = rig.user("git config --list");
  await rig.start();
  expect(rig.agent("git status --short; cat lf win.bat | od -An -c | tr -d ' '")).toBe("a\\nb\\na\\r\\n");
  rig.agent("printf 'b\\r\\n' >> win.bat; echo c >> lf; touch .idea");
  await rig.keep();
  expect([rig.show("win.bat"), rig.show("lf"), rig.user("git diff --name-only main omh/s01")]).toEqual([
    "a\nb",
    "a\nb\nc",
    "lf\nwin.bat",
  ]);
  expect(rig.user("git config --list")).toBe(config);
});

test("a deleted worktree is made again, and a discarded session leaves nothing", async () => {
  const rig = await newRig().start();
  rig.agent("echo x > x; save x");
  rmSync(rig.session.worktree, { recursive: true });
  expect(await readWork(rig.session)).toMatchObject({ state: "unknown" });
  await repairWorkspace(rig.session, {}, rig.reporter);
  expect(rig.agent("git status --short; cat x")).toBe("x");
  await discardWorkspace(rig.session);
  expect(rig.user("git branch --format='%(refname)'; git worktree list | wc -l")).toBe("refs/heads/main\n1");
  expect(readdirSync(join(rig.session.sandboxRepo, ".."))).toEqual([]);
  expect(existsSync(rig.session.worktree)).toBe(false);
});
