import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Script } from "node:vm";

export type Compile = (filename: string, source: string) => Script;

const loaded = new Map<string, { exports: unknown }>();

/** The exports of one of dist's `*.bundle.js` files, each of which is a function to call. */
export function loadBundle(
  bundle: string,
  compile: Compile = (filename, source) => new Script(source, { filename }),
): unknown {
  const known = loaded.get(bundle);
  if (known) return known.exports;
  const filename = join(import.meta.dirname, bundle);
  const module = { exports: {} };
  loaded.set(bundle, module);
  const requireOrLoad = (name: string) =>
    name.endsWith(".bundle.js") ? loadBundle(name, compile) : require(name);
  const run = compile(filename, readFileSync(filename, "utf8")).runInThisContext();
  run(module, module.exports, requireOrLoad, import.meta.dirname);
  return module.exports;
}
