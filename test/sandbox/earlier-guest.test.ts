import { execFile } from "node:child_process";
import { cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { signOfLife } from "../../src/cleanup/reaper.ts";
import { shipped } from "../../src/core/paths.ts";
import { testEngine } from "../support/teardown.ts";
import { newWorld, type World } from "../support/world.ts";

/** Starts s01 with scripts from images/guest of omh 0.1.0, unchanged. It keeps them for as long as it runs. */
async function startWithReleasedGuest(world: World): Promise<void> {
  const earlier = join(world.dir, "earlier");
  for (const part of ["dist", "images", "adapters", "base-set", "package.json"])
    cpSync(shipped(part), join(earlier, part), {
      recursive: true,
      filter: (path) => path !== shipped("dist/guest"),
    });
  cpSync(shipped("test/fixtures/guest-0.1.0"), join(earlier, "dist/guest"), { recursive: true });
  world.write(join(earlier, "dist/guest.id"), "0123456789ab");
  const launch = [join(earlier, "dist/omh.cjs"), "shell", "-c", "grep -q 'eval \"$request\"' /omh/bin/enter"];
  await promisify(execFile)("node", launch, { cwd: world.repo, env: world.env });
}

test("a sandbox of 0.1.0 is rejoined, checked, copied from and landed, and says what must wait for a restart", async () => {
  const world = newWorld();
  world.write(join(world.home, "settings.toml"), 'network = "none"\nchecks = ["test -e kept"]\n');
  await startWithReleasedGuest(world);

  const first = world.terminal(["shell"]);
  await first.waitFor(":/work");
  first.type(
    "word=remembered; touch kept; git add kept; git commit -qm Kept; touch loose; echo done-$word\r",
  );
  await first.waitFor("done-remembered");
  await first.close();
  const second = world.terminal(["shell"]);
  await second.waitFor(":/work");
  second.type("echo again-$word\r");
  await second.waitFor("again-remembered");

  const [{ container, worktree }] = (await world.json(["s"])).sessions;
  expect(await signOfLife(await testEngine(), container, 0)).toBe("somebody is connected");
  await world.ok(["s", "cp", "README.md", ":/tmp/"]);
  await world.ok(["s", "cp", ":/tmp/README.md", join(world.dir, "back")]);
  expect(readFileSync(join(world.dir, "back"), "utf8")).toBe("hello\n");

  // With a selection, the checks run on a copy.
  await world.ok(["s", "commit", "--keep", "1"]);
  expect(world.git(["log", "--format=%s", "main..omh/s01"])).toBe("Kept");

  await world.sh(readFileSync(shipped("images/guest/git-turn"), "utf8"));
  const undo = ["--json", "s", "undo"];
  expect(JSON.parse((await world.omh(undo)).stdout).error.code).toBe("sandbox_incompatible");
  await second.close();
  await world.ok(["s", "down"]);
  expect(readFileSync(join(worktree, "loose"), "utf8")).toBe("");
  await world.ok(undo);
  expect(existsSync(join(worktree, "loose"))).toBe(false);
});
