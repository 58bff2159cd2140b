#!/usr/bin/env node
// Runs the bundles from the bytecode that an earlier run of the same command left, so that a launch compiles
// nothing. Node 20 has no compile cache of its own, and Node 22's holds less.
import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { Script } from "node:vm";
import { writeAtomic } from "../core/files.ts";
import { inHome } from "../core/paths.ts";

const args = process.argv.slice(2);
const [first = "", second = ""] = args.filter((word) => /^(--new|[a-z]+)$/.test(word));
const command = first === "s" || first === "--new" ? `${first}-${second}` : first;

/** One run leaves out what it did not reach, as a session's first launch does a rejoin. */
const RUNS_TO_LEARN_FROM = 3;
/** It holds the count of runs. V8 copies bytecode that does not start on a word. */
const HEADER = 8;

function keep(script: Script, path: string, runs: number): void {
  if (process.exitCode || args.includes("--dry-run") || !existsSync(inHome("engine.json"))) return;
  try {
    writeAtomic(path, Buffer.concat([Buffer.alloc(HEADER, runs), script.createCachedData()]));
  } catch {
    // The next run is only slower for it.
  }
}

const loaded = new Map<string, { exports: unknown }>();

function load(bundle: string): unknown {
  if (loaded.has(bundle)) return loaded.get(bundle)?.exports;
  const filename = join(import.meta.dirname, bundle);
  const { ino, ctimeMs } = statSync(filename);
  // V8 does not check all that its bytecode depends on, and another Node's can crash it.
  const build = [process.version, process.arch, ino, ctimeMs].join("-");
  const cache = inHome("cache", "bytecode", build, `${command}-${bundle}`);
  const kept = existsSync(cache) ? readFileSync(cache) : undefined;
  const cachedData = kept?.subarray(HEADER);
  const script = new Script(readFileSync(filename, "utf8"), { filename, cachedData });
  const runs = script.cachedDataRejected ? 0 : (kept?.[0] ?? 0);
  if (runs < RUNS_TO_LEARN_FROM) process.once("exit", () => keep(script, cache, runs + 1));
  const module = { exports: {} };
  loaded.set(bundle, module);
  const requireOrLoad = (name: string) => (name.endsWith(".bundle.js") ? load(name) : require(name));
  script.runInThisContext()(module, module.exports, requireOrLoad, import.meta.dirname);
  return module.exports;
}

load("main.bundle.js");
