import { join } from "node:path";
import { BIN, type World } from "../support/world.ts";
import { interleaved, median, ms, ratioRow, run, timed, withWorld } from "./measure.ts";
import { carrySecrets, commits, DEEP, LARGE, SMALL } from "./repositories.ts";
import { Stopwatch } from "./stopwatch.ts";

const KEEP = [BIN, "s", "commit", "--keep"];

async function harvest(world: World, count: number): Promise<number> {
  await world.sh(commits(count), ["--new"]);
  const time = await timed(() => run(world, [process.execPath, ...KEEP]));
  const { id, branch } = (await world.json(["s"])).sessions[0];
  if (world.git(["rev-list", "--count", `main..${branch}`]) !== `${count}`)
    throw new Error("not all commits landed");
  await world.ok([id, "rm"]);
  world.git(["branch", "-D", branch]);
  return time;
}

async function againstCherryPick(world: World, rounds: number): Promise<number[]> {
  carrySecrets(world);
  const byHand = join(world.dir, "by-hand");
  world.git(["worktree", "add", "-q", "-b", "source", byHand]);
  await run(world, ["bash", "-ec", commits(100)], byHand);
  const cherryPick = async () => {
    world.git(["switch", "-q", "--detach", "main"], byHand);
    return timed(() => run(world, ["git", "cherry-pick", "main..source"], byHand));
  };
  return interleaved(rounds, () => harvest(world, 100), cherryPick);
}

async function turnSnapshot(world: World): Promise<number> {
  const script = `TIMEFORMAT=%3R; sleep 1; git status >/dev/null
    for n in $(seq 15); do echo $n >> src/m0/f$n.ts; { time /omh/bin/git-turn; } 2>&1; done`;
  return median((await world.sh(script, ["--new"])).trim().split("\n").map(Number)) * 1000;
}

async function largeFile(world: World): Promise<string> {
  await world.sh("head -c 500M /dev/urandom > big.bin; git add big.bin; git commit -qm Big", ["--new"]);
  const watch = new Stopwatch();
  watch.turnTo(world);
  await watch.once("s commit --keep");
  return watch.rows[0][1];
}

export default async function (): Promise<string[][]> {
  const small = await withWorld(SMALL, async (world) => {
    const hundred = await againstCherryPick(world, 7);
    const thousand = await harvest(world, 1000);
    return [
      ratioRow("commit --keep, 100 commits, small", hundred, 0.6),
      [
        "commit --keep, 1,000 commits to 100",
        `${ms(thousand)} / ${ms(hundred[0])} = ${(thousand / hundred[0]).toFixed(1)}`,
        "about 10",
      ],
      ["A turn's snapshot, small", ms(await turnSnapshot(world)), "40 ms"],
      ["Harvesting a 500 MB file", await largeFile(world), "150 MB"],
    ];
  });
  const large = await withWorld(LARGE, (world) => againstCherryPick(world, 5));
  const deep = await withWorld(DEEP, (world) => againstCherryPick(world, 7));
  return [
    small[0],
    ratioRow("commit --keep, 100 commits, large", large, 0.25),
    ratioRow("commit --keep, 100 commits, on 50,000", deep, 0.6),
    ...small.slice(1),
  ];
}
