import { join } from "node:path";
import { removeTree } from "../../src/core/remove.ts";
import type { World } from "../support/world.ts";
import { run, withWorld } from "./measure.ts";
import { addSource, carrySecrets, commits, LARGE, type Size, SMALL, TENFOLD } from "./repositories.ts";
import { Stopwatch } from "./stopwatch.ts";

const INPUTS: [Size, number][] = [
  [SMALL, 100],
  [LARGE, 1000],
  [TENFOLD, 10_000],
];

export const columns = INPUTS.map(([{ files }, count]) => `${files} FILES, ${count} COMMITS`);

/** One session from its launch to its removal, while the agent and trunk each make `count` commits. */
async function life(world: World, watch: Stopwatch, cwd: string, count: number): Promise<void> {
  const agent = (script: string) => world.sh(script, [], { cwd });
  const editAll = 'for f in src/m0/*; do echo "// edit" >> $f; done; /omh/bin/git-turn';
  await watch.once("--new shell", { more: ["-c", "true"] });
  await watch.once("shell", { more: ["-c", "true"], rounds: 3 });
  await agent(`${commits(count)}; /omh/bin/git-turn; ${editAll}`);
  await run(world, ["sync"]);
  await watch.once("s", { note: "first after the commits" });
  await watch.thrice("s", "s01", "s log", "s log --turns", "s diff", "s diff -p", "s diff 3");
  await watch.screen([], {
    "the launcher, first frame": /s01 .*q quit/s,
    "the launcher, with line counts": /s01 .*\+\d/,
  });
  await watch.once("s undo");
  await watch.once("s commit --keep");
  await run(world, ["bash", "-ec", commits(count, 1)], cwd);
  await watch.once("s", { note: "first after trunk's commits" });
  await watch.once("s sync");
  await agent(editAll);
  await watch.once("s commit -m Edit");
  await watch.once("s push change");
  await watch.once("s merge");
  await watch.once("s down");
  await watch.screen(["shell"], { "shell, stopped, to its prompt": /:\/work[#$]/ });
  await watch.thrice("info", "prune --dry-run", "--dry-run init", "--dry-run --new claude");
  await watch.once("s rm");
}

export default function (): Promise<string[][]> {
  return withWorld(SMALL, async (world) => {
    const watch = new Stopwatch();
    for (const [at, [size, count]] of [INPUTS[0], ...INPUTS].entries()) {
      const repo = world.makeRepo(`repo-${at}`, { ".gitignore": ".env\n" });
      await addSource(world, size, repo);
      carrySecrets(world, repo);
      const remote = join(world.dir, `remote-${at}.git`);
      world.git(["clone", "-q", "--bare", repo, remote]);
      world.git(["remote", "add", "origin", remote], repo);
      await run(world, ["sync"]);
      watch.turnTo(world, repo);
      await life(world, watch, repo, count);
      if (at === 0) watch.forget();
      await removeTree(repo);
    }
    return watch.rows;
  });
}
