import type { User } from "../../core/sandbox.ts";
import type { Session } from "../../core/session.ts";
import type { Engine } from "../../engine/engine.ts";
import type { PlanInput } from "../../plan/input.ts";
import type { Plan } from "../../plan/plan.ts";
import { type Door, openDoor } from "./door.ts";

/** A session's container, as this launch planned it. */
export interface Sandbox {
  engine: Engine;
  session: Session;
  input: PlanInput;
  plan: Plan;
  /** A door that the launch has opened already. The first program to run takes it. */
  door?: Door | undefined;
  remote?: Remote | undefined;
}

/** Somewhere other than this machine's engine for a sandbox to run. The session's files stay here. */
export interface Remote {
  user: User;
  /** The first call starts the sandbox, with its mounts as they are then. */
  openDoor(sandbox: Sandbox): Promise<Door>;
}

export function newDoor(sandbox: Sandbox): Promise<Door> {
  return sandbox.remote?.openDoor(sandbox) ?? openDoor(sandbox.engine, sandbox.session);
}

export async function takeDoor(sandbox: Sandbox): Promise<Door> {
  const { door } = sandbox;
  sandbox.door = undefined;
  return door ?? newDoor(sandbox);
}

/** An open door would keep omh from exiting. */
export function closeDoor(sandbox: Sandbox): void {
  sandbox.door?.exec.close();
  sandbox.door = undefined;
}
