import { spawn, spawnSync } from "node:child_process";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { context } from "../core/context.ts";
import { OmhError } from "../core/errors.ts";
import { shipped } from "../core/paths.ts";
import { lastLines } from "../core/text.ts";
import { proxyVariables } from "./images/build-environment.ts";

const isRoot = () => process.getuid?.() === 0;

/** Whether omh can run images/host as root here. Sudo may ask for a password, so call it outside a progress view. */
export function obtainRoot(): boolean {
  if (context().platform !== "linux") return false;
  if (isRoot() || spawnSync("sudo", ["-n", "true"], { env: context().env }).status === 0) return true;
  const canAsk = Boolean(process.stdin.isTTY) && !context().lacksTerminal;
  return canAsk && spawnSync("sudo", ["-v"], { env: context().env, stdio: "inherit" }).status === 0;
}

export interface HostScript {
  output: Readable;
  finished: Promise<void>;
}

/** Runs a script from images/host as root. It reports its steps on standard error. */
export function runHostScript(name: string, args: string[], step: (text: string) => void): HostScript {
  const command = ["sh", shipped("images", "host", name), ...args];
  const sudo = ["sudo", "-n", `--preserve-env=${["DEBIAN_FRONTEND", ...Object.keys(proxyVariables())]}`];
  const [file = "", ...rest] = isRoot() ? command : [...sudo, ...command];
  const env = { ...context().env, DEBIAN_FRONTEND: "noninteractive" };
  const child = spawn(file, rest, { env, stdio: ["ignore", "pipe", "pipe"] });
  const exited = new Promise((resolve, reject) => child.on("error", reject).on("close", resolve));
  const log = text(child.stderr);
  child.stderr.on("data", (chunk: Buffer) => step(lastLines(chunk.toString(), 1)));
  const finished = exited.then(async (code) => {
    if (code === 0) return;
    throw new OmhError("program_failed", `${name} failed`, {
      evidence: lastLines(await log, 15),
      remedy: "Fix the cause above, then: omh setup",
    });
  });
  return { output: child.stdout, finished };
}
