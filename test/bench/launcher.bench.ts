import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Terminal } from "../support/terminal.ts";
import { median, ms, seen, withWorld } from "./measure.ts";
import { LARGE, SMALL } from "./repositories.ts";

const SESSIONS = 20;
const IDLE_SECONDS = 30;
const TICKS_PER_SECOND = 100;

/** Milliseconds from `cause` until the emulator shows `wanted`. */
async function until(screen: Terminal, wanted: RegExp, cause: () => void, started = performance.now()) {
  cause();
  return (await seen(screen, wanted)) - started;
}

async function medianOf(rounds: number, once: (round: number) => Promise<number>): Promise<string> {
  const times: number[] = [];
  for (let round = 1; round <= rounds; round++) times.push(await once(round));
  return ms(median(times));
}

/** Its own time and its children's. */
function cpuSeconds(pid: number): number {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks), 0) / TICKS_PER_SECOND;
}

const megabytes = (pid: number) =>
  `${Math.round(Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))![1]) / 1024)} MB`;

function watches(pid: number): number {
  const inOne = (descriptor: string) => {
    try {
      return readFileSync(`/proc/${pid}/fdinfo/${descriptor}`, "utf8").split("inotify wd:").length - 1;
    } catch {
      return 0;
    }
  };
  return readdirSync(`/proc/${pid}/fdinfo`).reduce((sum, descriptor) => sum + inOne(descriptor), 0);
}

const allStudied = (count: number) => new RegExp(`(idle [^\\n]* unknown[^]*?){${count}}`);

function twentySessions(): Promise<string[][]> {
  return withWorld(SMALL, async (world) => {
    for (let made = 0; made < SESSIONS; made++) await world.sh(`echo a >own-${made}`, ["--new"]);
    const open = () => world.terminal([], { cols: 200, rows: 50 });
    const firstFrame = await medianOf(7, async () => {
      const [started, screen] = [performance.now(), open()];
      const time = await until(screen, /s20 .*q quit/s, () => {}, started);
      screen.type("q");
      await screen.exited;
      return time;
    });
    const screen = open();
    const { pid } = screen.process;
    await screen.waitFor(/s20 +shell +idle .* unknown/);
    await sleep(3000);
    const before = cpuSeconds(pid);
    await sleep(IDLE_SECONDS * 1000);
    const idle = `${((100 * (cpuSeconds(pid) - before)) / IDLE_SECONDS).toFixed(2)}% of a core, ${megabytes(pid)}`;

    const [{ worktree }] = (await world.json(["s"])).sessions;
    const write = (count: number) => () =>
      world.write(`${worktree}/own-0`, "a line of the kind that code has\n".repeat(count));
    const change = await medianOf(7, async (round) => {
      await sleep(500);
      return until(screen, new RegExp(`s01 .*\\+${round + 1} -0`), write(round + 1));
    });
    await until(screen, /s01 .*\+10k -0/, write(10_000));
    await until(screen, /\b1-\d+ of 1000\d/, () => screen.type("2"));
    const key = await medianOf(21, async (round) => {
      await sleep(100);
      return until(screen, new RegExp(` ${round + 1}-\\d+ of 1000`), () => screen.type("J"));
    });
    return [
      ["Launcher: first frame, 20 sessions, 200x50", firstFrame, "200 ms"],
      ["Launcher: an edited file to its line count", change, "300 ms"],
      ["Launcher: a key, with a 10,000-line diff open", key, "50 ms"],
      ["Launcher: 20 idle sessions", idle, "1%, 150 MB"],
      ["Launcher: file watches, 20 small sessions", `${watches(pid)}`, ""],
    ];
  });
}

function largeSessions(): Promise<string[][]> {
  return withWorld(LARGE, async (world) => {
    for (let made = 0; made < 2; made++) await world.sh(`echo a >own-${made}`, ["--new"]);
    const screen = world.terminal([]);
    await screen.waitFor(allStudied(2));
    return [["Launcher: file watches, 2 large sessions", `${watches(screen.process.pid)}`, "as for small"]];
  });
}

/** It reads /proc, so it has figures only on Linux. */
export default async function (): Promise<string[][]> {
  return process.platform === "linux" ? [...(await twentySessions()), ...(await largeSessions())] : [];
}
