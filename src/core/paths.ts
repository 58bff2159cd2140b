import { existsSync } from "node:fs";
import { dirname, join } from "node:path";

function packageAbove(directory: string): string {
  const found = existsSync(join(directory, "package.json")) || directory === dirname(directory);
  return found ? directory : packageAbove(dirname(directory));
}

const PACKAGE_ROOT = packageAbove(import.meta.dirname);

/** A file that ships with omh, such as `adapters/claude.toml`. */
export function shipped(...parts: string[]): string {
  return join(PACKAGE_ROOT, ...parts);
}

/** Where things are inside every sandbox. */
export const GUEST = {
  work: "/work",
  home: "/home/agent",
  sandboxRepo: "/omh/shadow",
  /** The user's commits, read-only. The sandbox's repository borrows its objects from here. */
  history: "/omh/history",
  /** images/guest and the bundled src/guest/programs, read-only. */
  bin: "/omh/bin",
  /** The Node that runs them, whichever the project uses. */
  node: "/usr/bin/node",
  sockets: "/omh/sock",
  /** What the host tells one sandbox about its gateway, read-only. */
  net: "/omh/net",
} as const;
