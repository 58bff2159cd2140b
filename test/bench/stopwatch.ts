import { readFileSync } from "node:fs";
import { join } from "node:path";
import { readText } from "../../src/core/files.ts";
import type { RunOptions, World } from "../support/world.ts";
import { median, ms, seen, timed } from "./measure.ts";

interface Timing extends RunOptions {
  /** Said after the command, where that alone does not tell two rows apart. */
  note?: string;
  /** Arguments that hold spaces, or would only clutter the row. */
  more?: string[];
  code?: number;
  rounds?: number;
}

/** On Linux, maxRSS starts from that of the process that forked. */
const PROBE = `delete process.env.NODE_OPTIONS;
  const fs = require("fs");
  const peak = () => process.platform === "linux"
    ? /VmHWM:\\s*(\\d+)/.exec(fs.readFileSync("/proc/self/status", "utf8"))[1]
    : String(process.resourceUsage().maxRSS);
  process.on("exit", () => fs.writeFileSync(process.env.PEAK_FILE, peak()));`;

/** Only Linux tells it, and only of a process that has not ended. */
function peakSoFar(pid: number): string | undefined {
  const kilobytes = /VmHWM:\s*(\d+)/.exec(readText(`/proc/${pid}/status`) ?? "")?.[1];
  return kilobytes && `${(Number(kilobytes) / 1024).toFixed(0)} MB`;
}

/** Times commands and notes their peak memory. Each column runs the same commands on another input. */
export class Stopwatch {
  private readonly cells = new Map<string, string[]>();
  private world!: World;
  private cwd!: string;

  /** Starts the next column. */
  turnTo(world: World, cwd = world.repo): void {
    Object.assign(this, { world, cwd });
    world.write(join(world.dir, "probe.cjs"), PROBE);
  }

  /** A command's first three runs in a home compile it, so a bench may start with columns that it drops. */
  forget(): void {
    this.cells.clear();
  }

  get rows(): string[][] {
    return [...this.cells].map(([label, cells]) => [label, ...cells]);
  }

  private record(label: string, cell: string): void {
    this.cells.set(label, [...(this.cells.get(label) ?? []), cell]);
    if (process.env.OMH_BENCH_PROGRESS) console.error(`${label}: ${cell}`);
  }

  /** For a command that changes something, and so runs once. */
  async once(
    command: string,
    { note, more = [], code = 0, rounds = 1, ...options }: Timing = {},
  ): Promise<void> {
    const { dir } = this.world;
    const env = {
      ...options.env,
      NODE_OPTIONS: `-r ${join(dir, "probe.cjs")}`,
      PEAK_FILE: join(dir, "peak"),
    };
    const times: number[] = [];
    for (let round = 0; round < rounds; round++) {
      const time = await timed(async () => {
        const result = await this.world.omh([...command.split(" "), ...more], {
          cwd: this.cwd,
          ...options,
          env,
        });
        if (result.code !== code)
          throw new Error(`omh ${command} exited with ${result.code}\n${result.stdout}${result.stderr}`);
      });
      times.push(time);
    }
    const megabytes = Number(readFileSync(env.PEAK_FILE, "utf8")) / 1024;
    this.record(`${command}${note ? `, ${note}` : ""}`, `${ms(median(times))}, ${megabytes.toFixed(0)} MB`);
  }

  async each(...commands: string[]): Promise<void> {
    for (const command of commands) await this.once(command);
  }

  /** For commands that only read. */
  async thrice(...commands: string[]): Promise<void> {
    for (const command of commands) await this.once(command, { rounds: 3 });
  }

  /** From the command's start, on a terminal, until the screen shows each of `sights` in turn. */
  async screen(args: string[], sights: Record<string, RegExp>): Promise<void> {
    const started = performance.now();
    const terminal = this.world.terminal(args, { cwd: this.cwd, cols: 200, rows: 50 });
    for (const [label, sight] of Object.entries(sights)) {
      const time = ms((await seen(terminal, sight)) - started);
      this.record(label, [time, peakSoFar(terminal.process.pid)].filter(Boolean).join(", "));
    }
    await terminal.close("SIGTERM");
  }
}
