import { extname } from "node:path";
import type { Tree } from "../../core/tree.ts";

interface Format {
  parse(text: string): unknown;
  stringify(tree: Tree): string;
}

/** Of a harness's settings file. */
export async function formatOf(path: string): Promise<Format> {
  if (extname(path) === ".toml") return import("smol-toml");
  if (extname(path) !== ".json") return (await import("yaml")).default;
  return { parse: JSON.parse, stringify: (tree) => `${JSON.stringify(tree, null, 2)}\n` };
}
