import type { Reporter } from "../core/reporter.ts";
import type { Commit } from "../git/commits.ts";
import type { Identity } from "../git/identity.ts";
import type { Ledger } from "../git/ledger.ts";
import type { Capture } from "./capture/capture.ts";
import type { WorkContext } from "./capture/context.ts";
import type { Fetching } from "./harvest/quarantine.ts";
import type { History } from "./history.ts";

export interface HarvestOptions {
  dryRun?: boolean;
  noVerify?: boolean;
  skipCarried?: boolean;
  skipSubmodules?: boolean;
  allowConflicts?: boolean;
  /** For a job whose agent has ended: whatever changes while the checks run is their output. */
  isAlone?: boolean;
}

export interface Landing extends WorkContext {
  options: HarvestOptions;
  reporter: Reporter;
  identity: Identity;
  /** The paths that omh put in the worktree, and the tracked ones of `carry_in` that are skipped. */
  isLeftOut(path: string): boolean;
}

/** What the branch is to become. Its new objects are in the capture's store. */
export interface Proposal {
  found: Capture;
  history: History;
  tip: string;
  /** Of the sandbox's HEAD, if `tip` has all of that. */
  fetching?: Fetching | undefined;
  /** Commits that stay in the sandbox, oldest first. */
  rest?: Commit[];
  /** Which of the sandbox's commits each of omh's stands for. */
  sources?: Map<string, string>;
  /** Whether `tip` has the uncommitted files. */
  tookFiles?: boolean;
  /** A commit that omh made of the files. Its message may be asked for once they have passed. */
  draft?: { id: string; label: string; askMessage?: (paths: string[]) => Promise<string> } | undefined;
  /** Set when `tip` has changes from the branch, which the session's files lack. */
  bringsFiles?: Pick<Ledger, "submodules" | "foreign"> | undefined;
}
