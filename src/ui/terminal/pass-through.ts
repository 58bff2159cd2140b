import { finished } from "node:stream/promises";
import { ignored } from "../../core/debug.ts";
import { type Program, startProgram } from "../../sandbox/run.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";

const FORWARDED_SIGNALS = ["SIGHUP", "SIGTERM", "SIGINT", "SIGQUIT"] as const;

/** Runs a program with omh's own input and outputs, byte for byte, and returns its exit code. */
export async function passThrough(sandbox: Sandbox, program: Program): Promise<number> {
  const running = await startProgram(sandbox, program);
  const forward = (signal: NodeJS.Signals) => void running.kill(signal).catch(running.close);
  for (const signal of FORWARDED_SIGNALS) process.on(signal, forward);
  process.stdin.pipe(running.stdin);
  const outputs = [
    [running.stdout, process.stdout],
    [running.stderr, process.stderr],
  ] as const;
  for (const [from, to] of outputs) {
    from.pipe(to, { end: false });
    to.once("error", () => {
      to.on("error", ignored);
      from.resume();
      forward("SIGPIPE");
    });
  }
  try {
    await Promise.all(outputs.map(([from]) => finished(from)));
    return await running.exitCode();
  } finally {
    for (const signal of FORWARDED_SIGNALS) process.off(signal, forward);
    process.stdin.unpipe().destroy();
  }
}
