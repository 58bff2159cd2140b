import type { User } from "../core/sandbox.ts";
import type { Session } from "../core/session.ts";
import type { Engine } from "../engine/engine.ts";
import { type Connection, connect } from "./connection.ts";
import type { PlanInput } from "./plan/input.ts";
import type { Plan } from "./plan/plan.ts";

/** A session's container, as this launch planned it. */
export interface Sandbox {
  engine: Engine;
  session: Session;
  input: PlanInput;
  plan: Plan;
  /** A connection that the launch has opened already. The first program to run takes it. */
  connection?: Connection | undefined;
  remote?: Remote | undefined;
}

/** Somewhere other than this machine's engine for a sandbox to run. The session's files stay here. */
export interface Remote {
  user: User;
  /** The first call starts the sandbox, with its mounts as they are then. */
  connect(sandbox: Sandbox): Promise<Connection>;
}

export function newConnection(sandbox: Sandbox): Promise<Connection> {
  return sandbox.remote?.connect(sandbox) ?? connect(sandbox.engine, sandbox.session);
}

export async function takeConnection(sandbox: Sandbox): Promise<Connection> {
  const { connection } = sandbox;
  sandbox.connection = undefined;
  return connection ?? newConnection(sandbox);
}

/** An open connection would keep omh from exiting. */
export function closeConnection(sandbox: Sandbox): void {
  sandbox.connection?.exec.close();
  sandbox.connection = undefined;
}
