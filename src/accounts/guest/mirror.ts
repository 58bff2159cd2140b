import { spawnSync } from "node:child_process";
import { lastLines } from "../../core/text.ts";
import type { Tree } from "../../core/tree.ts";
import { MAX_TOKEN_FILE_BYTES, parseTokens } from "./tokens.ts";

/**
 * For a harness that keeps its tokens in a database. `file` is a token file of omh's that stands for them. The
 * script `run` gets the home as `$1` and that file on its input, stores the tokens that end no sooner than the
 * database's, and prints the file as the database then has it. With no input, it prints every login there.
 */
export interface Mirror {
  file: string;
  run: string;
}

/** A database is its file and, while it is open or after a crash, these. */
export const withJournals = (path: string): string[] => [path, `${path}-wal`, `${path}-shm`];

/** The script's own home is not the agent's, whose files could configure the programs that it starts. */
export function mirrored({ file, run }: Mirror, home: string, held?: Tree): Tree {
  const { status, stdout, stderr, error } = spawnSync("bash", ["-c", run, "mirror", home], {
    ...{ input: held ? JSON.stringify(held) : "", timeout: 8000, maxBuffer: MAX_TOKEN_FILE_BYTES },
    ...{ cwd: "/", env: { PATH: process.env.PATH, HOME: "/" } },
  });
  const tree = status === 0 && parseTokens(file, stdout);
  if (tree) return tree;
  throw new Error(`its database of logins cannot be read: ${error?.message ?? lastLines(`${stderr}`, 1)}`);
}
