#!/usr/bin/env node
// Runs the bundles from the bytecode that an earlier run of the same command left, so that a launch compiles
// nothing. Node 20 has no compile cache of its own, and Node 22's holds less.
import { existsSync, readFileSync, statSync } from "node:fs";
import { basename } from "node:path";
import { Script } from "node:vm";
import { ignored } from "../core/debug.ts";
import { writeAtomic } from "../core/files.ts";
import { loadBundle } from "../core/load-bundle.ts";
import { inHome } from "../home/layout.ts";

const args = process.argv.slice(2);
const [first = "", second = ""] = args.filter((word) => /^(--new|[a-z]+)$/.test(word));
const command = first === "s" || first === "--new" ? `${first}-${second}` : first;

/** One run leaves out what it did not reach, as a session's first launch does a rejoin. */
const RUNS_TO_LEARN_FROM = 3;
/** It holds the count of runs. V8 copies bytecode that does not start on a word. */
const HEADER = 8;

function keep(script: Script, path: string, runs: number): void {
  if (process.exitCode || args.includes("--dry-run") || !existsSync(inHome.engine())) return;
  try {
    writeAtomic(path, Buffer.concat([Buffer.alloc(HEADER, runs), script.createCachedData()]));
  } catch (error) {
    // The next run is only slower for it.
    ignored(error);
  }
}

function compile(filename: string, source: string): Script {
  const { ino, ctimeMs } = statSync(filename);
  // V8 does not check all that its bytecode depends on, and another Node's can crash it.
  const build = [process.version, process.arch, ino, ctimeMs].join("-");
  const cache = inHome.bytecode(build, `${command}-${basename(filename)}`);
  const kept = existsSync(cache) ? readFileSync(cache) : undefined;
  const script = new Script(source, { filename, cachedData: kept?.subarray(HEADER) });
  const runs = script.cachedDataRejected ? 0 : (kept?.[0] ?? 0);
  if (runs < RUNS_TO_LEARN_FROM) process.once("exit", () => keep(script, cache, runs + 1));
  return script;
}

(loadBundle("main.bundle.js", compile) as typeof import("./bundle.ts")).runCommandLine();
