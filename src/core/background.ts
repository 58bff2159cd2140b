import type { ChildProcess } from "node:child_process";
import { inHome, shipped } from "./paths.ts";

/** Starts another omh that outlives this one and has no way to print. With `replies`, it can send messages. */
export async function startInBackground(args: string[], cwd: string, replies = false): Promise<ChildProcess> {
  const { spawn } = await import("node:child_process");
  const child = spawn(process.execPath, [shipped("dist", "omh.cjs"), ...args], {
    cwd,
    env: { ...process.env, OMH_HOME: inHome() },
    detached: true,
    stdio: ["ignore", "ignore", "ignore", replies ? "ipc" : "ignore"],
  });
  child.on("error", () => {}).unref();
  return child;
}
