import { OmhError } from "../../core/errors.ts";
import { shellCommand } from "../../core/text.ts";
import { runHostProgram } from "../../host/program.ts";

/** The first comment of each file that omh writes for a manager. A file without it is the user's own. */
export const WRITTEN_BY_OMH = "Written by `omh daemon install`, which replaces it.";

export interface ServiceProgram {
  command: string[];
  variables: Record<string, string>;
}

/** This home's daemon as a service of systemd or launchd, whether or not it is installed. */
export interface Service {
  manager: "systemd" | "launchd";
  name: string;
  file: string;
  /** The command that shows what the daemon printed before it had a log of its own. */
  outputCommand: string;
  fileText(program: ServiceProgram): string;
  /** Throws unless the manager answers. */
  requireManager(): Promise<void>;
  /** Has the manager read the file, and start the service at each login or boot. */
  enable(): Promise<void>;
  /** Undoes `enable`, and removes the file. */
  remove(): Promise<void>;
  start(): Promise<void>;
  /** Returns once the daemon has gone. The manager starts it again at the next login or boot. */
  stop(): Promise<void>;
  /** When it runs, and what the user can do about that. */
  lifetime(): Promise<string>;
}

export async function tellManager(command: string[], remedy: string): Promise<void> {
  const { code, stdout, stderr } = await runHostProgram(command);
  if (code === 0) return;
  throw new OmhError("program_failed", `${shellCommand(command)} failed`, {
    evidence: stderr || stdout,
    remedy,
  });
}
