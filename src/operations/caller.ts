import type { Reporter } from "../core/reporter.ts";

/** Whoever calls an operation: the command line, the launcher or a program. */
export interface Caller {
  readonly reporter: Reporter;
  /** The operation checks and answers as it otherwise would, and changes nothing. */
  readonly dryRun: boolean;
}
