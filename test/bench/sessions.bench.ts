import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { testEngine } from "../support/teardown.ts";
import { BIN, type World } from "../support/world.ts";
import {
  imageOfSession,
  interleaved,
  ms,
  ratioRow,
  run,
  settled,
  timed,
  timeToPrompt,
  withWorld,
} from "./measure.ts";
import { DEEP, LARGE, SMALL } from "./repositories.ts";

/** The same sessions, made with git and the docker command, from the same image. */
class ByHand {
  readonly names: string[] = [];
  constructor(
    readonly world: World,
    readonly image: string,
  ) {}

  newSession(): Promise<number> {
    const name = `by-hand-${process.pid}-${this.names.length}`;
    this.names.push(name);
    const script = `git worktree add -q -b "$1" "$2" &&
      docker run -d --name "$1" --label "omh.home=$OMH_HOME" -v "$2:/work" -w /work "$3" sleep infinity >/dev/null &&
      exec docker exec -it "$1" bash`;
    return timeToPrompt(this.world, ["sh", "-c", script, "sh", name, join(this.world.dir, name), this.image]);
  }

  rejoin(): Promise<number> {
    return timeToPrompt(this.world, ["docker", "exec", "-it", this.names.at(-1)!, "bash"]);
  }

  list(): Promise<number> {
    const script = 'docker ps && for name; do git -C "../$name" status; done';
    return timed(() => run(this.world, ["sh", "-c", script, "sh", ...this.names]));
  }
}

async function timeToLeave(world: World): Promise<number> {
  const terminal = world.terminal(["shell"]);
  await terminal.waitFor(":/work");
  return timed(() => {
    terminal.type("exit\r");
    return terminal.exited;
  });
}

async function measure(world: World, label: string, count: number, targets: number[]): Promise<string[][]> {
  world.env.DOCKER_HOST = (await testEngine()).address.url;
  const hand = new ByHand(world, await imageOfSession(world));
  await hand.newSession();
  const omh = (...args: string[]) => timeToPrompt(world, [process.execPath, BIN, ...args]);

  const made = await interleaved(
    count - 2,
    settled(world, () => omh("--new", "shell")),
    settled(world, () => hand.newSession()),
  );
  const rejoined =
    targets[2] &&
    (await interleaved(
      30,
      () => omh("shell"),
      () => hand.rejoin(),
    ));
  const [left] = await interleaved(5, () => timeToLeave(world));
  // Git reads a file again for as long as its time is that of the index.
  await sleep(1100);
  const listed = await interleaved(
    10,
    () => timed(() => world.ok(["s"])),
    () => hand.list(),
  );
  return [
    ratioRow(`New session, ${label}`, made, targets[0]),
    ...(rejoined
      ? [ratioRow("Rejoin", rejoined, targets[2]), ["Leaving a rejoined shell", ms(left), ""]]
      : []),
    ratioRow(`omh s, ${count} ${label} sessions`, listed, targets[1]),
  ];
}

/** A checkout's first session, whose history has yet to be packed, in a home that is warm from another checkout. */
async function firstSession(world: World): Promise<string[][]> {
  await world.sh("true", [], { cwd: world.makeRepo("other", {}) });
  const prompt = await timeToPrompt(world, [process.execPath, BIN, "shell"]);
  const rest = await timed(() => world.sh("git describe --always"));
  await world.ok(["s", "rm"]);
  return [
    ["First session on 50,000 commits: its prompt; then its history", `${ms(prompt)}; ${ms(rest)}`, ""],
  ];
}

export default async function () {
  const real = process.env.OMH_BENCH_REPOSITORY;
  if (real) return withWorld(real, (world) => measure(world, "real", 10, [0.6, 0.7, 1.5]));
  const small = await withWorld(SMALL, (world) => measure(world, "small", 20, [0.8, 1.5, 1.5]));
  const large = await withWorld(LARGE, (world) => measure(world, "large", 10, [0.6, 0.7]));
  const deep = await withWorld(DEEP, async (world) => [
    ...(await firstSession(world)),
    ...(await measure(world, "50,000 commits", 10, [0.8, 1.5])),
  ]);
  return [...small, ...large, ...deep];
}
