import { context } from "../core/context.ts";
import { debugTimer } from "../core/debug.ts";
import { OmhError } from "../core/errors.ts";
import { shellCommand } from "../core/text.ts";

const PATIENCE_MS = 60_000;

export interface ProgramResult {
  code: number;
  stdout: string;
  stderr: string;
}

/** Runs one of the system's programs. Any exit code is an answer; a program that is missing or was killed gave none. */
export async function runHostProgram(command: string[]): Promise<ProgramResult> {
  const { execFile } = await import("node:child_process");
  const [program = "", ...args] = command;
  const options = { cwd: "/", env: context().env, timeout: PATIENCE_MS, maxBuffer: 64 << 20 };
  const logEnd = debugTimer("program", () => shellCommand(command));
  return new Promise((resolve, reject) => {
    execFile(program, args, options, (error, stdout, stderr) => {
      const code = error ? error.code : 0;
      logEnd(`exit ${code}`);
      if (typeof code === "number") return resolve({ code, stdout, stderr });
      const remedy = "Check that it works in your shell, then run the command again.";
      reject(
        code === "ENOENT"
          ? new OmhError("program_missing", `${program} is not on PATH`, { remedy })
          : new OmhError("program_failed", `${shellCommand(command)} did not finish`, {
              evidence: stderr,
              remedy,
            }),
      );
    });
  });
}
