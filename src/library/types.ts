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
  /** Starts from this pull request's head. */
  pr?: number;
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

export type CommitOptions = (
  | {
      /** The agent's own commits: all of them, or those with these numbers in `log()`, such as `1,3-4`. */
      keep: true | string;
      message?: never;
    }
  | { message: string; keep?: never }
) & {
  /** False skips the repository's checks. */
  verify?: boolean;
};

export interface Landed {
  branch: string;
  tip: string;
  commits: { commit?: string; subject: string }[];
  /** How many of the agent's commits are still to land. */
  pending: number;
  /** Set when commits that the agent had rewritten were replaced. `ref` keeps the old tip. */
  replaced?: { commits: number; tip: string; ref: string };
}

export interface SessionStatus {
  name?: string;
  harness?: string;
  /** Of its sandbox. */
  state: "up" | "stopped" | "unknown";
  agent: {
    state: "starting" | "working" | "asking" | "waiting" | "running" | "idle" | "stopped" | "unknown";
  };
  work: {
    state: "clean" | "uncommitted" | "unpushed" | "published" | "landed" | "unknown";
    /** Files that no commit holds as they are. */
    uncommitted: number;
    /** The agent's commits that are not on the branch yet. */
    pending: number;
    /** Commits of its base that it lacks. */
    behind?: number;
    changedFiles: string[];
    conflicts: string[];
  };
  /** The hosts that the gateway refused it. */
  blocked: string[];
}

export interface Commit {
  commit: string;
  subject: string;
  date: string;
  /** How many it changes. */
  files: number;
}

export interface Synced {
  outcome: "up to date" | "merged" | "rebased" | "conflicts" | "unresolved" | "aborted";
  /** How many changed. */
  files: number;
  conflicts: string[];
}

export interface Pushed {
  remote: string;
  /** The branch on the remote. */
  name: string;
  commit: string;
  pull?: { number: number; url: string; created: boolean };
}

export interface Session {
  readonly id: string;
  readonly branch: string;
  /** The folder on the host that the sandbox has at /work. */
  readonly worktree: string;
  /** As `omh s01 --json`. The cost is in US dollars, and null is unknown. The message is the agent's last. */
  status(): Promise<SessionStatus & { usage: { cost: number | null; message?: string } }>;
  /** Runs a program at /work, starting the sandbox if need be. A status other than 0 is a result, not an error. */
  exec(argv: string[], options?: { input?: string; env?: Record<string, string> }): Promise<ExecResult>;
  /** Returns when the agent's turn ends, or at once if it has none. */
  wait(options?: {
    timeoutMs?: number;
  }): Promise<{ outcome: "finished" | "asking" | "exited" | "stopped" | "unstarted" }>;
  /** A patch of all that the session has changed, committed or not, with carried secrets masked. One option narrows it. */
  diff(options?: { commit?: number; turn?: number; base?: string }): Promise<string>;
  /** The agent's commits, oldest first. */
  log(): Promise<{
    commits: (Commit & { number: number; landedAs?: string })[];
    pending: number;
    uncommitted: number;
  }>;
  /** The snapshots of its files, newest first. `undo` and `diff` take `back` as their `turn`. */
  turns(): Promise<(Commit & { back: number })[]>;
  /** As `omh s commit --keep` or `-m`. */
  commit(options: CommitOptions): Promise<Landed>;
  /** As `omh s sync`. Conflicts are an outcome, not an error. */
  sync(options?: { base?: string; rebase?: boolean; abort?: boolean; down?: boolean }): Promise<Synced>;
  /** As `omh s undo`. With no `turn`, it goes back to before the last change. */
  undo(options?: { turn?: number }): Promise<{ files: string[] }>;
  /** As `omh s push`. The `name` of the remote's branch is needed once. `pr` also opens a pull request. */
  push(options?: { name?: string; pr?: boolean; force?: boolean }): Promise<Pushed>;
  /** As `omh s merge`, into the checkout's branch. */
  merge(options?: {
    squash?: boolean;
    message?: string;
  }): Promise<{ into: string; outcome: "already merged" | "fast-forward" | "merge commit" | "squashed" }>;
  /** As `omh s down`. The work stays. */
  stop(): Promise<void>;
  /** As `omh s rm`. It refuses to discard work unless `discard` is true. */
  remove(options?: { discard?: boolean }): Promise<{ branchKept?: string; discarded: string[] }>;
}

/** As `omh job show --json`. Its text may be an agent's: secrets are masked, and control characters are not. */
export interface Job {
  id: string;
  action: "ask" | "review" | "implement";
  agent: string;
  prompt: string;
  state: "queued" | "running" | "succeeded" | "failed" | "blocked" | "cancelled";
  root_job_id: string;
  parent_job_id?: string;
  task_id?: string;
  session?: string;
  branch?: string;
  commits?: { commit: string; subject: string }[];
  result?: {
    decision: "approved" | "changes_requested" | "implemented" | "skipped" | "blocked" | "failed";
    summary: string;
    findings: (string | Record<string, unknown>)[];
  };
  /** In US dollars. */
  cost?: number;
  /** Why it failed, is blocked or went back to the queue. */
  fault?: { code: string; message: string; evidence?: string; remedy?: string };
  /** The delegated jobs that it still waits for. */
  awaiting?: string[];
  why_stuck?: string;
  suggested_action?: string;
  /** In milliseconds since 1970. */
  created_at: number;
  finished_at?: number;
}

/** These hear of a job and of all that it delegates. What one throws goes to the debug log. */
export interface JobListeners {
  onEvent?: (event: { at: number; kind: string; job: string | null; message: string }) => void;
  onOutput?: (job: string, text: string) => void;
}

export interface RunOptions extends JobListeners {
  /** Leaves it to the daemon, and returns at once. */
  background?: boolean;
  /** Cancels a job that runs in this process. */
  signal?: AbortSignal;
}

export interface JobOptions extends RunOptions {
  /** Starts from this pull request's head. */
  pr?: number;
  /** Carries this task on. `implement` starts it if it is new. */
  task?: string;
  base?: string;
  /** The agent that is to make the changes that a review asks for. */
  lead?: string;
  model?: string;
  /** Such as `30m`. */
  timeLimit?: string;
  /** In US dollars. */
  costLimit?: number;
}

export interface Omh {
  readonly sessions: {
    create(options?: CreateOptions): Promise<Session>;
    /** By its id or its name. */
    get(id: string): Promise<Session>;
    /** Each with its status at that moment. */
    list(): Promise<(Session & SessionStatus)[]>;
  };
  /** A job that fails is a result, not an error: read its `state` and `fault`. */
  readonly jobs: {
    ask(agent: string, prompt: string, options?: JobOptions): Promise<Job>;
    implement(agent: string, prompt: string, options?: JobOptions): Promise<Job>;
    review(agent: string, prompt?: string, options?: JobOptions): Promise<Job>;
    get(id: string): Promise<Job>;
    /** The newest 50 of every repository, and all that are unfinished. `repo` is a path, or `owner/repo`. */
    list(filter?: { repo?: string; agent?: string; state?: Job["state"]; limit?: number }): Promise<Job[]>;
    /** Follows a job that the daemon or another call runs. */
    wait(id: string, options?: JobListeners & { timeoutMs?: number }): Promise<Job>;
    /** Returns once its sandbox has stopped. Its work stays. */
    cancel(id: string): Promise<Job>;
    retry(id: string, options?: RunOptions): Promise<Job>;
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
