import type { World } from "../support/world.ts";
import { run, withWorld } from "./measure.ts";
import { addSource, commits, SMALL } from "./repositories.ts";
import { Stopwatch } from "./stopwatch.ts";

const COUNTS = [20, 200];

export const columns = COUNTS.map((count) => `${count} SESSIONS`);

/** Every session is up, and has changed a file of its own and one that all the others have changed too. */
async function crowd(world: World, watch: Stopwatch, cwd: string, count: number): Promise<void> {
  const edit = "echo $HOSTNAME | tee own-$HOSTNAME >> src/m0/f0.ts";
  for (let made = 1; made < count; made++) await world.sh(edit, ["--new"], { cwd });
  await run(world, ["sync"]);
  await watch.once("--new shell", { more: ["-c", edit] });
  await watch.once("shell", { more: ["-c", "true"], rounds: 3 });
  await watch.once("s", { note: "first" });
  await watch.thrice("s", "s --all --json", "s01", "s diff", "prune --dry-run");
  await watch.screen(["s"], { "s, on a terminal": /change the same files|both change/ });
  await watch.screen([], {
    "the launcher, first frame": /s01 .*q quit/s,
    "the launcher, with line counts": /s03 .*\+\d/,
  });
  await watch.once("s commit -m Edit");
  await watch.once("s02 rm --yes");
  await run(world, ["bash", "-ec", commits(1, 1)], cwd);
  await watch.once("s sync --all");
  await watch.once("s down --all");
}

export default function (): Promise<string[][]> {
  return withWorld(SMALL, async (world) => {
    const watch = new Stopwatch();
    for (const [at, count] of [4, ...COUNTS].entries()) {
      const repo = world.makeRepo(`repo-${at}`, {});
      await addSource(world, SMALL, repo);
      watch.turnTo(world, repo);
      await crowd(world, watch, repo, count);
      if (at === 0) watch.forget();
    }
    return watch.rows;
  });
}
