import type { ImageRoot, Layer, Limits, Mount } from "../../core/sandbox.ts";

/** A file that omh writes on the host before the container starts. The sandbox must not be able to write it. */
export interface StagedFile {
  path: string;
  content: string;
  mode?: number;
}

/** What one concern (git, the harness, the network) adds to a sandbox. */
export interface PlanPart {
  root?: ImageRoot;
  /** Layers that go between the root and the base. */
  foundation?: Layer[];
  layers?: Layer[];
  mounts?: Mount[];
  files?: StagedFile[];
  /** Set on the container, where `docker inspect` and `--dry-run` show it. */
  env?: Record<string, string>;
  /** Given only to the programs that omh starts inside. Never stamped, printed or in an argument list. */
  secretEnv?: Record<string, string>;
  /** Directories that go in front of the sandbox's PATH. */
  path?: string[];
  /** Commands that start in the background with the container, as the agent. */
  daemons?: string[][];
  /** Commands that run inside, in order, before omh starts a program there. A rejoin skips them. */
  preparations?: string[][];
  /** Whether the sandbox gets an interface on the repository's network. Otherwise it has loopback alone. */
  joinsNetwork?: boolean;
  limits?: Limits;
  runtime?: string;
  /**
   * Named facts that need a restart to change. A launch that finds another value on the container names
   * the fact to the user, so the names are plain words: `account`, `network`.
   */
  stamp?: Record<string, string>;
  /** What the sandbox can reach, as words. A plan that drops one is never left waiting for a restart. */
  grants?: string[];
  notices?: string[];
}
