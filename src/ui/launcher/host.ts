import type { Reporter } from "../../core/reporter.ts";
import type { Repo, Session } from "../../core/session.ts";
import type { JobFeed } from "../../jobs/feed.ts";
import type * as operations from "../../operations/sessions.ts";
import type { Board } from "../../overview/board.ts";
import type { Readers } from "../../overview/readers.ts";

/** A program in the session with this id, or in a new one. */
export interface EnterRequest {
  harness: string;
  session?: string;
  new?: true;
  account?: string;
  name?: string;
  base?: string;
}

export type LiveBoard = Pick<
  Board,
  "repo" | "entries" | "engineTrouble" | "watchFault" | "start" | "close" | "refresh" | "whileResting" | "on"
>;

export type LiveJobs = Pick<JobFeed, "jobs" | "fault" | "output" | "close">;

/** All that the launcher knows of the world. */
export interface Host {
  /** Absent outside a repository. */
  repo: Repo | undefined;
  color: boolean;
  dryRun: boolean;
  detachKey: string;
  readers: Readers;
  openBoard(repo: Repo | undefined): LiveBoard;
  openJobs(repo: Repo | undefined, onChange: () => void): Promise<LiveJobs>;
  operations: typeof operations;
  /** These need the terminal, and return an exit code. */
  programs: {
    enter(request: EnterRequest): Promise<number>;
    openEditor(session: Session): Promise<number>;
  };
  /** For an operation that has been lent the terminal. */
  terminalReporter: Reporter;
}
