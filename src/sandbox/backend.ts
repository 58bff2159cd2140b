import type { Reporter } from "../core/reporter.ts";
import type { User } from "../core/sandbox.ts";
import type { Session } from "../core/session.ts";
import type { Engine } from "../engine/engine.ts";
import type { BuiltImage } from "../engine/images/ensure.ts";
import type { Connection } from "./connection.ts";
import type { PlanInput } from "./plan/input.ts";
import type { Plan } from "./plan/plan.ts";
import type { Stamp } from "./plan/stamp.ts";

/** A sandbox as it is meant to be. */
export interface Planned {
  engine: Engine;
  session: Session;
  input: PlanInput;
  plan: Plan;
}

/** What a backend has for a session. */
export type Found =
  | { state: "absent" }
  /** The first connection starts the sandbox, or adopts the one that runs. */
  | { state: "on demand" }
  | {
      state: "running" | "paused" | "stopped";
      stamp: Stamp | undefined;
      /** False if the worktree was made again, so that the sandbox still sees the old one. */
      hasWorktree: boolean;
    };

/** A look at a sandbox. The backend may have begun to connect meanwhile, so call `connect` or `close`. */
export interface Inspection {
  found: Found;
  /** Undefined if the sandbox has stopped since the look. It throws when it cannot tell. */
  connect(): Promise<Connection | undefined>;
  close(): void;
}

/** Where a sandbox runs: on the engine, in a Kubernetes pod, or in memory for unit tests. */
export interface Backend {
  /** It builds the image, and runs the containers that serve a sandbox from outside it. */
  engine: Engine;
  /** Who the agent is. */
  user: User;
  /** This build's copy of the programs that run inside, on the host. */
  guestDirectory(): string;
  /** A remote sandbox works on a copy of the session's files, which it takes at its first connection. */
  isRemote: boolean;

  ensureImage(planned: Planned, reporter: Reporter): Promise<BuiltImage>;
  inspect(session: Session): Promise<Inspection>;
  create(planned: Planned, image: BuiltImage): Promise<void>;
  start(planned: Planned): Promise<void>;
  unpause(session: Session): Promise<void>;
  /** Brings the profile that a running sandbox sees up to date. */
  refresh(planned: Planned): Promise<void>;
  /** Records what the sandbox may reach. What it returns starts the gateway, which connections wait for. */
  grantNetwork(planned: Planned): Promise<() => Promise<void>>;
  connect(planned: Planned): Promise<Connection>;
  /** Removes the sandbox alone, to make way for another. */
  remove(session: Session): Promise<void>;
  /** Removes all that the backend holds for the session. */
  discard(session: Session): Promise<void>;
}
