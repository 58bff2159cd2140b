import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { refusalOf } from "../support/refusals.ts";
import { newRig } from "./rig.ts";

const FILES = { shared: "1\n2\n3\n4\n5\n6\n7\n8\n9\n", doomed: "x\n" };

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
  rig.agent(`cd $GIT_DIR; echo ../.. > commondir; echo /omh/history/objects > ../../objects/info/alternates`);
  rig.agent("rm -rf dir dir~*; git -c core.hooksPath=/dev/null -c core.fsmonitor=false add -A");
  for (const args of [["log"], ["commit", "--keep"], ["push", "x"], ["merge"], ["rm"]]) {
    expect(await run("s", ...args)).toMatchObject({ code: 0 });
  }
  expect(existsSync(join(dir, "ran"))).toBe(false);
  expect(rig.user("cat ../outside/*")).toBe("private");
});

test("a commit that names an object of another branch gets neither the object nor a landing", async () => {
  const rig = newRig();
  const blob = rig.user(
    "git switch -qc private; echo hidden > p; save private; git switch -q main; git rev-parse private:p",
  );
  await rig.start();
  rig.agent(`git update-index --add --cacheinfo 100644,${blob},stolen
    git update-ref HEAD $(git commit-tree -p HEAD -m stolen $(git write-tree --missing-ok)); git update-index --skip-worktree stolen`);
  expect(await refusalOf("repository_damaged", rig.keep())).toContain("missing or damaged");
  rig.user("echo more >> README.md; save theirs");
  await rig.sync().catch(() => {});
  expect(rig.agent("cat stolen 2>/dev/null || true; git cat-file --batch-all-objects --batch")).not.toContain(
    "hidden",
  );
});

test("hooks that are set in git's configuration are switched off by name", async () => {
  const rig = newRig();
  const { dir } = rig.world;
  rig.user("git config 'hook.a=b.event' reference-transaction; git config 'hook.a=b.command' 'touch ran'");
  await rig.start();
  // Only git 2.54 and later run such hooks, so this asks git what it has been told whenever it writes a ref.
  const real = rig.user("command -v git");
  const wrapper = `#!/bin/sh\ncase "$*" in *update-ref*|*" merge "*) ${real} config 'hook.a=b.enabled' >> ${dir}/told || echo unset >> ${dir}/told;; esac\nexec ${real} "$@"\n`;
  rig.world.write(join(dir, "bin/git"), wrapper, 0o755);
  rig.agent("touch a; save one");
  for (const args of [["commit", "--keep"], ["merge"]])
    await rig.world.ok(["s", ...args], { env: { PATH: `${dir}/bin:${process.env.PATH}` } });
  expect(rig.user("cat ../told; ls")).toBe("false\nfalse\nREADME.md\na");
});
