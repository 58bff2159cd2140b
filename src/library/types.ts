// The library's public types. The build ships this file as dist/index.d.cts, so it imports nothing.

export interface OmhOptions {
  /** A folder of the checkout. */
  cwd: string;
  /** omh's home. By default `OMH_HOME` of `env`, or else `~/.omh`. */
  home?: string;
  /** Takes the place of `process.env`, for omh and for the programs that it runs on the host. */
  env?: Record<string, string | undefined>;
  /** The system that omh plans for, which says where it looks for an engine and how it reaches the host. By default, this one. */
  platform?: "linux" | "darwin";
  /** The date, in milliseconds since 1970, for the times that omh records and for what expires. By default `Date.now`. */
  clock?: () => number;
  /** Takes the notices and warnings that the command line would print. */
  onNotice?: (text: string) => void;
  /** Takes the lines that `OMH_DEBUG=1` would print. */
  log?: (line: string) => void;
}

export interface CreateOptions {
  /** An adapter's name. By default `shell`, which is a sandbox with no agent. */
  harness?: string;
  /** The agent starts on this, in the background. */
  prompt?: string;
  name?: string;
  /** A branch, tag or commit. By default, trunk. */
  base?: string;
  /** Starts from the checkout's HEAD, with its uncommitted changes. */
  dirty?: boolean;
  account?: string;
}

export interface ExecResult {
  code: number;
  /** The last 4 MiB of each. */
  stdout: string;
  stderr: string;
}

export type CommitOptions = ({ keep: true; message?: never } | { message: string; keep?: never }) & {
  /** False skips the repository's checks. */
  verify?: boolean;
};

export interface Landed {
  branch: string;
  tip: string;
  commits: { commit: string | undefined; subject: string }[];
  /** Set when commits that the agent had rewritten were replaced. `ref` keeps the old tip. */
  replaced?: { commits: number; tip: string; ref: string } | undefined;
}

export interface Session {
  readonly id: string;
  readonly branch: string;
  /** The folder on the host that the sandbox has at /work. */
  readonly worktree: string;
  /** Runs a program at /work, starting the sandbox if need be. A status other than 0 is a result, not an error. */
  exec(argv: string[], options?: { input?: string; env?: Record<string, string> }): Promise<ExecResult>;
  /** Returns when the agent's turn ends, or at once if it has none. */
  wait(options?: {
    timeoutMs?: number;
  }): Promise<{ outcome: "finished" | "asking" | "exited" | "stopped" | "unstarted" }>;
  /** A patch of all that the session has changed, committed or not, with carried secrets masked. */
  diff(): Promise<string>;
  /** As `omh s commit --keep` or `-m`. */
  commit(options: CommitOptions): Promise<Landed>;
  /** As `omh s rm`. It refuses to discard work unless `discard` is true. */
  remove(options?: { discard?: boolean }): Promise<{ branchKept: string | undefined; discarded: string[] }>;
}

export interface Omh {
  readonly sessions: {
    create(options?: CreateOptions): Promise<Session>;
    /** By its id or its name. */
    get(id: string): Promise<Session>;
    list(): Promise<Session[]>;
  };
}

export declare function createOmh(options: OmhOptions): Omh;

/** Every refusal or failure that is not a bug. docs/errors.md lists the codes. */
export declare class OmhError extends Error {
  private constructor();
  readonly code: string;
  /** What to do next, usually a command. */
  readonly remedy: string | undefined;
  /** What git, the engine or a check said. */
  readonly evidence: string | undefined;
}
