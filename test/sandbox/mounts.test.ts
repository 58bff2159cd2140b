import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { withContext } from "../../src/core/context.ts";
import { silentReporter } from "../../src/core/reporter.ts";
import { finish, startExec } from "../../src/engine/exec.ts";
import { findRepo } from "../../src/git/repo.ts";
import { call } from "../../src/sandbox/call.ts";
import { encodeStart, PROTOCOL_VERSION } from "../../src/sandbox/protocol/entry.ts";
import { guestOf } from "../../src/sandbox/run.ts";
import { requireFreshShare } from "../../src/session/launch/fresh-share.ts";
import { startSandbox } from "../../src/session/launch/launch.ts";
import { findSession } from "../../src/session/records.ts";
import { testEngine } from "../support/teardown.ts";
import { newWorld } from "../support/world.ts";

/** The kernel takes a mount away from every container when the host replaces the file beneath it. */
function replace(path: string, content: string | Buffer): void {
  writeFileSync(`${path}.new`, content);
  renameSync(`${path}.new`, path);
}

test("a sandbox stops when it loses the mask over .git, and the next launch puts right what was written there", async () => {
  const world = newWorld();
  const terminal = world.terminal(["shell"]);
  await terminal.waitFor(":/work");
  terminal.type("echo kept >file; echo done-$?\r");
  await terminal.waitFor("done-0");
  const [{ worktree }] = (await world.json(["s"])).sessions;

  replace(join(worktree, ".git"), "gitdir: elsewhere\n");
  await terminal.waitFor("lost its read-only mount at /work/.git");
  await expect
    .poll(async () => (await world.json(["s"])).sessions[0].state, { timeout: 30_000 })
    .toBe("stopped");

  const { stdout, stderr } = await world.omh(["shell", "-c", "git status --short"]);
  expect([stdout, stderr]).toEqual(["?? file\n", expect.stringContaining("has been put back")]);
  expect(world.git(["branch", "--show-current"], worktree)).toBe("omh/s01");
});

test("with nothing to watch the mask, its loss is found on entry", async () => {
  const world = newWorld();
  await world.sh("until pkill -f '^/usr/bin/perl /omh/bin/watch-mask'; do sleep 0.05; done");
  const [{ worktree, container }] = (await world.json(["s"])).sessions;
  const pointer = join(worktree, ".git");
  replace(pointer, readFileSync(pointer));

  // The sandbox itself refuses, whatever the host makes of its greeting.
  const enter = await startExec(await testEngine(), container, ["/omh/bin/enter"]);
  const start = encodeStart(PROTOCOL_VERSION, {
    mode: { verb: "pass", name: "" },
    command: ["true"],
    env: {},
  });
  expect(await finish(enter, { input: start })).toMatchObject({
    code: 126,
    stderr: expect.stringContaining("starts no program"),
  });

  const { stdout, stderr } = await world.omh(["shell", "-c", "cat .git"]);
  expect(stdout).toContain("gitdir: /omh/shadow");
  expect(stderr).toContain(
    "restarting the sandbox for omh/s01: it has lost its read-only mount at /work/.git",
  );
  expect(stderr).not.toContain("put back");
});

test("a sandbox that reads old content from its share is waited for, and then refused", async () => {
  const world = newWorld();
  await world.sh("true");
  await withContext({ cwd: world.repo, env: world.env, platform: process.platform }, async () => {
    const sandbox = await startSandbox(findSession(findRepo(world.repo), "s01"), silentReporter);
    await requireFreshShare(sandbox, 0);

    // The container keeps the folder that it was given, under whatever name, as a stale cache would.
    const { sandboxRepo } = sandbox.session;
    renameSync(sandboxRepo, `${sandboxRepo}.old`);
    cpSync(`${sandboxRepo}.old`, sandboxRepo, { recursive: true });
    const index = "worktrees/work/index";
    replace(join(sandboxRepo, index), "newer");
    await expect(requireFreshShare(sandbox, 0)).rejects.toThrow(`out-of-date copy of /omh/shadow/${index}`);

    const waiting = requireFreshShare(sandbox, 60_000);
    setTimeout(() => replace(join(`${sandboxRepo}.old`, index), "newer"), 500);
    await waiting;
  });
});

test("tar unpacks other owners' files, and omh's own copies make no placeholder for a link to ../", async () => {
  const world = newWorld();
  mkdirSync(join(world.dir, "site/a"), { recursive: true });
  symlinkSync("../z", join(world.dir, "site/a/link"));
  writeFileSync(join(world.dir, "site/z"), "target\n");
  execFileSync("tar", ["-cf", "../site.tar", "--owner=4321", "--group=4321", "z"], {
    cwd: join(world.dir, "site"),
  });
  // GNU tar's placeholder is a file of mode 0, which Docker Desktop's share refuses.
  const watch = "--checkpoint=1 --blocking-factor=1 --checkpoint-action=exec=/tmp/watch";
  await world.sh(
    `printf '#!/bin/sh\\nfind /work -path "*/a/link" -printf "%%y\\\\n" >>/tmp/seen\\n' >/tmp/watch; chmod +x /tmp/watch`,
  );

  await world.ok(["s", "cp", "../site.tar"]);
  expect(await world.sh("tar xf /tmp/site.tar; cat z")).toBe("target\n");

  await withContext({ cwd: world.repo, env: world.env, platform: process.platform }, async () => {
    const sandbox = await startSandbox(findSession(findRepo(world.repo), "s01"), silentReporter);
    const input = execFileSync("tar", ["-cf", "-", "site/a", "site/z"], { cwd: world.dir });
    const options = { input, env: { TAR_OPTIONS: watch } };
    await call(guestOf(sandbox), "copyIn", { path: "/work/site", entry: "site" }, options);
  });
  expect(await world.sh("cat site/a/link; sort -u /tmp/seen")).toBe("target\nl\n");
});
