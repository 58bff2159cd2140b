import { Attempt } from "../attempt/attempt.ts";
import { runnerFor } from "../attempt/runners.ts";
import { work } from "../attempt/worker.ts";
import { NOBODY } from "../owner.ts";
import type { Store } from "../store/database.ts";
import { applyToJob, listJobs } from "../store/jobs.ts";
import { rivalOf } from "../store/locks.ts";
import type { Job } from "../types.ts";
import { probeCredentials } from "./auth-probe.ts";
import { claimJobs } from "./claim.ts";
import { adoptOrphans } from "./recovery.ts";
import { type Scope, selector } from "./scope.ts";
import { claimsOf } from "./waiting.ts";

const TICK_MS = 1000;
/** Telling a long queue why it waits takes time, so it is not done on every claim. */
const EXPLAIN_MS = 1000;

/** Claims, adopts and runs the jobs in its scope. The daemon has one, and so has a job in the foreground. */
export class Dispatcher {
  private readonly attempts = new Map<string, Attempt>();
  private readonly chores = new Set<string>();
  private explainedAt = Number.NEGATIVE_INFINITY;
  private halt: (() => void) | undefined;

  constructor(
    private readonly store: Store,
    public scope: Scope,
    private readonly onError: (error: unknown) => void,
  ) {}

  async start(): Promise<void> {
    // What is still running counts against the workers, so it is adopted before anything is claimed.
    await this.adopt().catch(this.onError);
    const stopListening = this.store.listen(() => this.wake());
    const timer = setInterval(() => this.tick(), TICK_MS);
    this.halt = () => {
      stopListening();
      clearInterval(timer);
    };
    this.wake();
  }

  /** Takes on nothing more. Sandboxes run on, for the next process to adopt. */
  stop(): void {
    this.halt?.();
    this.halt = undefined;
  }

  /** Inside a transaction, the jobs are claimed in it and begin once it commits. */
  claim(): void {
    const explain = performance.now() - this.explainedAt >= EXPLAIN_MS;
    if (explain) this.explainedAt = performance.now();
    const jobs = claimJobs(this.store, this.scope, this.scope.workers - this.attempts.size, explain);
    for (const job of jobs) this.store.afterCommit(() => this.begin(job));
  }

  private wake(): void {
    try {
      for (const attempt of this.attempts.values()) attempt.check();
      if (this.halt) this.claim();
    } catch (error) {
      this.onError(error);
    }
  }

  private tick(): void {
    this.alone("adopt", () => this.adopt());
    this.alone("probe", () => probeCredentials(this.store, selector(this.store, this.scope)));
    this.wake();
  }

  private alone(name: string, chore: () => Promise<void>): void {
    if (this.chores.has(name)) return;
    this.chores.add(name);
    Promise.resolve()
      .then(chore)
      .catch(this.onError)
      .finally(() => this.chores.delete(name));
  }

  /** A dead process's job outside the scope is taken too if it is in the way, since nobody else may come. */
  private async adopt(): Promise<void> {
    const { store, scope } = this;
    const isSelected = selector(store, scope);
    const wanted = scope.root
      ? listJobs(store, { root: scope.root, states: ["queued"] }).flatMap(claimsOf)
      : [];
    const rivals = wanted.map((claim) => rivalOf(store, claim)?.owner);
    for (const job of await adoptOrphans(
      store,
      (job) => isSelected(job) || rivals.includes(job.id),
      runnerFor,
    ))
      this.begin(job);
  }

  private begin(job: Job): void {
    const attempt = new Attempt(this.store, job);
    this.attempts.set(job.id, attempt);
    work(attempt)
      .catch((error) => this.disown(job, error))
      .finally(() => {
        if (this.attempts.get(job.id) === attempt) this.attempts.delete(job.id);
        this.wake();
      });
  }

  /** The store would not take a job's ending, as on a full disk. Once it takes this, the job is adopted again. */
  private async disown(job: Job, error: unknown): Promise<void> {
    this.onError(error);
    await new Promise((resolve) => setTimeout(resolve, 5 * TICK_MS));
    try {
      applyToJob(this.store, job.id, { type: "owner_changed", owner: NOBODY });
    } catch (again) {
      await this.disown(job, again);
    }
  }
}
