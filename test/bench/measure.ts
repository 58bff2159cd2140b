import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { Terminal } from "../support/terminal.ts";
import { World } from "../support/world.ts";
import { addReal, addSource, type Size } from "./repositories.ts";

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export async function timed(work: () => unknown): Promise<number> {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

export const ms = (value: number) => `${value.toFixed(value < 20 ? 1 : 0)} ms`;

/** Medians of contenders that take turns, after a round that warms caches. Each returns its own milliseconds. */
export async function interleaved(
  rounds: number,
  ...contenders: (() => Promise<number>)[]
): Promise<number[]> {
  const times = contenders.map((): number[] => []);
  for (let round = 0; round <= rounds; round++) {
    const order = round % 2 ? [...contenders.keys()] : [...contenders.keys()].reverse();
    for (const index of order) times[index].push(await contenders[index]());
  }
  return times.map((each) => median(each.slice(1)));
}

/** A row of the table for work that is judged against doing it by hand. */
export function ratioRow(work: string, [omh, byHand]: number[], target: number): string[] {
  return [work, `${ms(omh)} / ${ms(byHand)} by hand = ${(omh / byHand).toFixed(2)}`, `${target}`];
}

/** Node takes 30 ms longer to start when NODE_EXTRA_CA_CERTS is set, which is not omh's doing. */
export async function withWorld<T>(source: Size | string, work: (world: World) => Promise<T>): Promise<T> {
  const world = new World({ files: {} });
  try {
    await (typeof source === "string" ? addReal(world, source) : addSource(world, source));
    delete world.env.NODE_EXTRA_CA_CERTS;
    return await work(world);
  } finally {
    await world.destroy();
  }
}

export async function run(world: World, command: string[], cwd = world.repo): Promise<string> {
  const options = { cwd, env: world.env, maxBuffer: 1 << 28 };
  return (await promisify(execFile)(command[0], command.slice(1), options)).stdout;
}

/** Milliseconds until a command, on a terminal, shows a shell's prompt. The shell is then left. */
export async function timeToPrompt(world: World, [file, ...args]: string[]): Promise<number> {
  const started = performance.now();
  const terminal = new Terminal(file, args, { cwd: world.repo, env: world.env });
  const shown = await new Promise<number>((resolve, reject) => {
    terminal.process.onData(() => /:\/work[#$] /.test(terminal.raw) && resolve(performance.now()));
    terminal.exited.then(() => reject(new Error(`no prompt appeared:\n${terminal.screen()}`)));
  });
  terminal.type("exit\r");
  await terminal.exited;
  return shown - started;
}

/** The moment at which a terminal's screen shows `sight`. */
export function seen(terminal: Terminal, sight: RegExp): Promise<number> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`never saw ${sight}:\n${terminal.screen()}`)), 120_000);
    const look = () => {
      if (!sight.test(terminal.screen())) return;
      resolve(performance.now());
      clearTimeout(timer);
      watch.dispose();
    };
    const watch = terminal.emulator.onWriteParsed(look);
    look();
  });
}

/** What one contender leaves for the disk to write must not be charged to the next. */
export const settled = (world: World, work: () => Promise<number>) => () => run(world, ["sync"]).then(work);

/** Starts the world's first session, for its image. */
export async function imageOfSession(world: World): Promise<string> {
  await world.sh("true");
  const [{ container }] = (await world.json(["s"])).sessions;
  return (await run(world, ["docker", "inspect", "-f", "{{.Image}}", container])).trim();
}
