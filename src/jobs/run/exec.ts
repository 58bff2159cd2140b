import type { Exec } from "../../engine/exec.ts";
import { doorScript } from "../../session/sandbox/run.ts";
import { takeDoor } from "../../session/sandbox/sandbox.ts";
import type { JobSandbox } from "./sandbox.ts";

/** Runs a command as the agent, wherever the sandbox is. */
export async function execIn({ sandbox, env }: JobSandbox, command: string[]): Promise<Exec> {
  const door = await takeDoor(sandbox);
  door.send(doorScript(sandbox, ["pass", "", ...command], env));
  return door.exec;
}
