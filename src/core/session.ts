/** Stands where a harness does, for a sandbox that has only bash. */
export const SHELL = "shell";

export interface Repo {
  /** The real path of the user's main checkout. */
  root: string;
  /** The git directory that all of its worktrees share. */
  commonDir: string;
  /** The basename and a digest of `root`. Valid as a path component and in engine names. */
  key: string;
}

/** The names and places of one session. Nothing says that they exist. */
export interface Session {
  repo: Repo;
  /** Such as s01. It passes to a later session, and so do the names of the branch and the container. */
  id: string;
  /** No other session ever has it. */
  uid: string;
  /** What its entries in omh's home are called. No other session of its checkout ever has that either. */
  folderName: string;
  branch: string;
  container: string;
  /** Mounted at /work, so untrusted. */
  worktree: string;
  /** The sandbox's own repository, so untrusted. */
  sandboxRepo: string;
  /** What it started from, and what it has landed. */
  ledger: string;
  /** What the session was last launched with. */
  record: string;
  /** Everything else that goes when the session does. Only named parts of it are mounted. */
  run: string;
}

export function isSessionId(word: string): boolean {
  return /^s\d{2,}$/.test(word);
}

export interface Checkout {
  workTree: string;
  gitDir: string;
}
