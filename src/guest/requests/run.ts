import { spawnSync } from "node:child_process";

interface RunOptions {
  input?: string;
  env?: Record<string, string>;
  cwd?: string;
  /** A status other than 0 is no failure. */
  mayFail?: boolean;
}

/**
 * Runs a program, whose errors become the request's. Names of files need not be UTF-8, so its input and output are raw:
 * one byte in each character.
 */
export function run(
  program: string,
  args: string[],
  { input = "", env, cwd, mayFail }: RunOptions = {},
): string {
  const { status, stdout, error } = spawnSync(program, args, {
    input: Buffer.from(input, "latin1"),
    env: { ...process.env, ...env },
    cwd,
    stdio: ["pipe", "pipe", "inherit"],
    maxBuffer: 1 << 28,
  });
  // A program that ends before it has read its input says why by its status.
  if (error && status === null) throw error;
  if (status !== 0 && !mayFail) throw new Error(`${program} ended with status ${status}`);
  return stdout.toString("latin1");
}

/** The system's git, with neither the project's hooks nor the wrappers that omh puts on the PATH. */
export const git = (args: string[], options?: RunOptions): string =>
  run("/usr/bin/git", ["-c", "core.hooksPath=/dev/null", ...args], options);

export const fieldsOf = (output: string): string[] => output.split("\0").slice(0, -1);
export const nulSeparated = (fields: string[]): string => fields.map((field) => `${field}\0`).join("");
