import { createReadStream } from "node:fs";
import type { Exec } from "../../engine/exec.ts";
import { requestScript } from "../../sandbox/run.ts";
import type { Launch } from "../../session/launch/request.ts";

/** Runs a command as the agent, wherever the sandbox is. */
export async function execIn({ sandbox, env }: JobLaunch, command: string[]): Promise<Exec> {
  const connection = await sandbox.takeSpare();
  connection.send(requestScript(sandbox, ["pass", "", ...command], env));
  return connection.exec;
}

/** Gives a running command a file as its input. Returns whether the command succeeded. */
export async function sendFile(exec: Exec, file: string): Promise<boolean> {
  exec.stdout.resume();
  exec.stderr.resume();
  const source = createReadStream(file).on("error", () => exec.close());
  source.pipe(exec.stdin);
  return (await exec.exitCode().finally(() => source.destroy())) === 0;
}

export interface JobLaunch extends Launch {
  /** More variables for the harness, and sentences for its prompt. */
  env?: Record<string, string>;
  notes?: string[];
}
