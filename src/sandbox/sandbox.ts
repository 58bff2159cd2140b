import { allDone } from "../core/all-done.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Session } from "../core/session.ts";
import type { Engine } from "../engine/engine.ts";
import { reasonOf } from "../engine/errors.ts";
import type { Backend, Planned } from "./backend.ts";
import type { Connection } from "./connection.ts";
import type { PlanInput } from "./plan/input.ts";
import { type Plan, planSandbox } from "./plan/plan.ts";
import type { Stamp } from "./plan/stamp.ts";

interface Deferred {
  work(): Promise<void>;
  reporter: Reporter;
}

/** A session's sandbox, as one launch planned it. `session/launch/launch.ts` opens and closes it. */
export class Sandbox implements Planned {
  readonly session: Session;
  readonly engine: Engine;
  readonly plan: Plan;
  /** What the running sandbox was made from. It is older than the plan's while a restart is due. */
  stamp: Stamp | undefined;
  /** The harnesses and shells that were running when it was opened. */
  live: string[] = [];

  private spare: Connection | undefined;
  private readonly deferred: Deferred[] = [];
  private readonly started: Promise<void>[] = [];

  constructor(
    readonly backend: Backend,
    readonly input: PlanInput,
  ) {
    this.session = input.session;
    this.engine = backend.engine;
    this.plan = planSandbox(input);
    this.stamp = this.plan.stamp;
  }

  connect(): Promise<Connection> {
    return this.backend.connect(this);
  }

  /** Keeps the connection that the launch made, or none, in the place of any earlier one. */
  keepSpare(connection: Connection | undefined): void {
    this.spare?.exec.close();
    this.spare = connection;
    this.live = connection?.live ?? [];
  }

  /** For the program that the sandbox was opened for, which need not wait for a connection of its own. */
  async takeSpare(): Promise<Connection> {
    const { spare } = this;
    this.spare = undefined;
    return spare ?? this.connect();
  }

  /** Holds work back until the program has started, so that the user does not wait for it. */
  defer(work: () => Promise<void>, reporter: Reporter): void {
    this.deferred.push({ work, reporter });
  }

  /** Starts the deferred work. A failure is a warning, since a program is running by now. */
  startDeferred(): void {
    for (const { work, reporter } of this.deferred.splice(0)) {
      const running = work();
      this.started.push(running);
      running.catch((error) => reporter.warn(reasonOf(error)));
    }
  }

  /** Does the deferred work now, for whatever needs the network. */
  async finishDeferred(): Promise<void> {
    this.started.push(...this.deferred.splice(0).map(({ work }) => work()));
    await allDone(this.started);
  }

  /** Lets omh exit, and leaves the sandbox running. It can still be connected to. */
  async close(): Promise<void> {
    this.keepSpare(undefined);
    const remaining = this.deferred.splice(0).map(({ work }) => work());
    await allDone([...remaining, Promise.allSettled(this.started)]);
  }
}
