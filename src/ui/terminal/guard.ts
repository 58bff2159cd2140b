import { spawn } from "node:child_process";
import { ignored } from "../../core/debug.ts";
import { shipped } from "../../core/paths.ts";

export interface RawTerminal {
  /** What to print to undo the program's modes, should omh be killed. */
  onDeathPrint(text: string): void;
  restore(): Promise<void>;
}

/** Makes the terminal raw, with a small process standing by to restore it however omh ends. */
export async function makeRaw(): Promise<RawTerminal> {
  process.stdin.setRawMode(true);
  const guard = spawn("sh", [shipped("images", "host", "terminal-guard.sh")], {
    stdio: ["pipe", "pipe", "ignore", 0],
    detached: true,
  });
  const gone = new Promise((resolve) => guard.on("exit", resolve).on("error", resolve));
  guard.stdin?.on("error", ignored);
  await Promise.race([gone, new Promise((ready) => guard.stdout?.on("end", ready).resume())]);
  return {
    onDeathPrint: (text) => void guard.stdin?.write(`${text}\n`),
    async restore() {
      guard.stdin?.end("done\n");
      await gone;
      process.stdin.setRawMode(false);
    },
  };
}
