import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { newWorld } from "../support/world.ts";

const ENV = "API_KEY=sk-4f9a8b7c6d5e4f3a\nMODE=OLD\n";

test("carried files take sed -i, outlast git clean, and leave the originals alone", async () => {
  const world = newWorld();
  world.write(".env", ENV);
  world.write("my certs/a.pem", "first-certificate\n");
  world.write(join(world.home, "settings.toml"), 'carry_in = [".env", "my certs"]');
  const inside = await world.sh(`git status --short; sed -i s/OLD/NEW/ .env; touch junk
    git clean -qfdx; git -C . clean -qfdX; tail -n1 .env; ls -m
    /usr/bin/git clean -qfdx; /omh/bin/carry-restore; cat my*/a.pem; rm .env`);
  expect(inside).toBe("MODE=NEW\nREADME.md, my certs\nfirst-certificate\n");
  expect(await world.sh("cat .env")).toBe(ENV);
  expect(readFileSync(join(world.repo, ".env"), "utf8")).toBe(ENV);
});

test("the project's hooks and checks run in the sandbox, and never on the host", async () => {
  const world = newWorld();
  const ran = join(world.dir, "ran");
  // Husky's layout: an untracked folder of stubs that run the tracked hooks.
  world.write(".husky/pre-commit", "! git diff --cached | grep -q '^+forbidden'\n");
  world.write(".husky/_/.gitignore", "*\n");
  world.git(["add", "-A"]);
  world.git(["commit", "-qm", "Add husky"]);
  for (const hook of ["pre-commit", "post-commit", "reference-transaction"]) {
    world.write(`.husky/_/${hook}`, `#!/bin/sh\n[ ! -f .husky/${hook} ] || sh -e .husky/${hook}\n`, 0o755);
  }
  world.git(["config", "core.hooksPath", ".husky/_"]);
  world.write(join(world.home, "settings.toml"), `checks = ["echo looked in $PWD; test -f ready"]`);
  expect(await world.sh("echo forbidden > f; git add f; git commit -qm bad || echo stopped")).toBe(
    "stopped\n",
  );
  await world.sh(`for hook in pre-commit post-commit reference-transaction; do echo 'touch ${ran} 2>/dev/null || true' > .husky/$hook; done
    git add -A; git commit -qm hooks`);
  await world.ok(["s", "down"]);
  expect(await world.refusal("checks_failed", ["s", "commit", "--keep"])).toMatch(
    /looked in \/work[\s\S]*--no-verify/,
  );
  await world.sh("touch ready");
  expect(await world.ok(["s", "commit", "--keep"])).toContain("Landed 2 commits");
  for (const verb of ["merge", "rm"]) await world.ok(["s", verb]);
  expect(existsSync(ran)).toBe(false);
});

test("a project's tests can commit in a repository of their own", async () => {
  const script =
    "git init -q /tmp/own; cd /tmp/own; git commit -q --allow-empty -m One; git log --format=%an";
  expect(await newWorld().sh(script)).toBe("omh agent\n");
});

test("undo goes back a turn, can be undone, and stops at a sync", async () => {
  const world = newWorld();
  const turn = (script: string) => world.sh(`${script}; /omh/bin/git-turn`);
  const files = () => world.sh("grep -r '' --exclude=README.md --exclude=.git . | sort | tr '\\n' ' '");
  await turn("echo 1 > a");
  await turn("true");
  expect(await turn("echo 2 > a; echo 2 > b; git add b; /omh/bin/git-turn; git status --short")).toBe(
    "A  b\n?? a\n",
  );
  expect((await world.json(["s", "log", "--turns"])).turns.map(({ files }) => files)).toEqual([2, 1]);
  await world.ok(["s", "undo"]);
  expect(await files()).toBe("./a:1 ");
  await world.ok(["s", "undo"]);
  await world.sh("echo unsaved > c");
  await world.ok(["s", "undo", "~4"]);
  expect(await files()).toBe("");
  await world.ok(["s", "undo"]);
  expect(await files()).toBe("./a:2 ./b:2 ./c:unsaved ");

  await turn("echo c > .gitignore; echo precious > c");
  await world.ok(["s", "undo"]);
  expect(await world.sh("cat c")).toBe("unsaved\n");
  await world.ok(["s", "undo"]);
  expect(await world.sh("cat c")).toBe("precious\n");
  await turn("mkdir d; echo inner > d/e");
  await turn("rm -r d; echo d >> .gitignore; echo outer > d");
  await world.ok(["s", "undo"]);
  expect(await world.sh("cat d/e")).toBe("inner\n");
  await world.ok(["s", "undo"]);
  expect(await world.sh("cat d")).toBe("outer\n");

  world.write("README.md", "moved\n");
  world.git(["commit", "-qam", "Move"]);
  await world.ok(["s", "sync"]);
  expect(await world.sh("git status --short; /omh/bin/git-note; /omh/bin/git-note")).toMatch(
    /^The user merged main.*\nREADME.md\n$/,
  );
  expect((await world.omh(["s", "undo"])).stderr).toContain("before the last sync");
});

test("undo brings back a tracked file that git ignores, and never tracks one that was not", async () => {
  const world = newWorld({ files: { "logs/keep me": "", "dist/app": "built\n" } });
  world.write(".gitignore", "logs\n");
  world.git(["add", ".gitignore"]);
  world.git(["commit", "-qm", "Ignore the logs"]);
  const changed = async () => (await world.json(["s"])).sessions[0].work.changedFiles;
  await world.sh("git rm -rq logs; git commit -qm Tidy; /omh/bin/git-turn");
  await world.ok(["s", "undo"]);
  expect(await changed()).toEqual([]);

  await world.sh(
    "echo dist >>.gitignore; git rm -rq --cached dist; git commit -qam Untrack; /omh/bin/git-turn",
  );
  await world.ok(["s", "undo"]);
  await world.ok(["s", "undo"]);
  expect(await changed()).toEqual([".gitignore", "dist/app"]);
  expect(await world.sh("git ls-files dist; cat dist/app")).toBe("built\n");
});

test("a check ends with the omh that started it, and so does all that the check started", async () => {
  const world = newWorld();
  world.write(join(world.home, "settings.toml"), `checks = ["sleep 4321 & trap '' TERM; sleep 4322"]`);
  await world.sh("echo new > file");
  const running = () => world.sh("pgrep -cxf 'sleep 432[12]' || true");
  const commit = world.terminal(["s", "commit", "-m", "New"]);
  await expect.poll(running).toBe("2\n");
  await commit.close("SIGKILL");
  await expect.poll(running).toBe("0\n");
});

test("a harvest while the agent writes takes a state that existed, and disturbs nothing", async () => {
  const world = newWorld();
  await world.sh("true");
  const agent = world.sh(`n=0; until [ -e .stop ]; do n=$((n+1))
    for file in a z; do echo $n > /omh/shadow/next; cat /omh/shadow/next >> $file; done
    git add a z; git commit -qm c$n; echo $n >> notes; done; rm .stop; echo $n`);
  const { worktree } = (await world.json(["s"])).sessions[0];
  await expect.poll(() => existsSync(join(worktree, "notes"))).toBe(true);
  for (let round = 0; round < 3; round++) {
    await world.ok(["s", "commit", "--keep"]);
    const [a, z] = ["a", "z"].map((file) => world.git(["show", `omh/s01:${file}`]).split("\n").length);
    expect([0, 1]).toContain(a - z);
  }
  world.write(join(worktree, ".stop"), "");
  const count = Number(await agent);
  await world.ok(["s", "commit", "--keep"]);
  const subjects = world.git(["log", "--reverse", "--format=%s", "omh/s01"]).match(/^c\d+$/gm);
  expect(subjects).toEqual(Array.from({ length: count }, (_, at) => `c${at + 1}`));
  expect(world.git(["show", "omh/s01:z"])).toBe(readFileSync(join(worktree, "z"), "utf8").trimEnd());
});

test("undo twice deletes no file that the turn had begun to ignore", async () => {
  const world = newWorld();
  await world.sh("echo one > a; /omh/bin/git-turn");
  await world.sh("echo data > .gitignore; mkdir data; echo precious > data/set; /omh/bin/git-turn");
  for (let undone = 0; undone < 3; undone++) {
    await world.ok(["s", "undo"]);
    expect(await world.sh("cat data/set")).toBe("precious\n");
  }
});

test("the checks judge exactly the files that land", async () => {
  const world = newWorld({ files: { "README.md": "hello\n", ".gitignore": "deps\n" } });
  await world.ok(["repo", "set", "checks", "test -e deps && git describe --always && test -e needed"]);
  const failure = async (...args: string[]) => (await world.omh(["s", "commit", ...args])).stderr;
  await world.sh(
    "touch deps a; git add a; git commit -qm One; touch needed; git add needed; git commit -qm Two",
  );
  expect(await failure("--keep", "1")).toContain("failed with exit code 1");
  await world.sh("git reset -q HEAD~; echo needed >> $(git rev-parse --git-path info/exclude)");
  expect(await failure("--keep")).toContain("failed with exit code 1");
  await world.sh("git add -f needed; git commit -qm Two; touch later");
  await world.ok(["s", "commit", "--keep", "1-2"]);
  expect(await world.sh("git status --short")).toBe("?? later\n");
});

test("a long history does not hold the launch up, and git inside waits for it", async () => {
  const world = newWorld();
  const stream = Array.from(
    { length: 300 },
    (_, at) =>
      `commit refs/heads/main\ncommitter A <a@example.com> ${1e9 + at} +0000\ndata 1\nc\n${at ? "" : "from main^0\n"}`,
  );
  execFileSync("git", ["fast-import", "--quiet"], { cwd: world.repo, input: stream.join("") });
  world.git(["tag", "-am", "One", "v1", "HEAD~250"]);
  const terminal = world.terminal(["shell", "-c", "echo $(git rev-list --count main) $(git describe); read"]);
  await terminal.waitFor(`301 ${world.git(["describe"])}`);
  const [{ worktree }] = (await world.json(["s"])).sessions;
  expect(existsSync(join(worktree.replace("/worktrees/", "/run/"), "history/bin/git"))).toBe(true);
  const second = await world.omh([
    "--new",
    "shell",
    "-c",
    "git rev-list --count main; touch /omh/history/objects/x",
  ]);
  expect(second).toMatchObject({ stdout: "301\n", stderr: expect.stringContaining("Read-only") });
  expect(second.stderr).not.toContain("history = ");
});

test("a checkout's first launch says that the history can be read", async () => {
  expect((await newWorld().omh(["shell", "-c", "true"])).stderr).toContain('history = "none"');
});
