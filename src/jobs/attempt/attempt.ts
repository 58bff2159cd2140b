import { keysOf } from "../../accounts/credential.ts";
import { type Reporter, silentReporter } from "../../core/reporter.ts";
import { secretsOf } from "../../secrets/secrets.ts";
import { detailsOf } from "../model/job.ts";
import { type Redact, redactor, scrub, secretValues } from "../redact.ts";
import type { Store } from "../store/database.ts";
import { recordEvent } from "../store/events.ts";
import { requireJob, tryOnJob, updateJob } from "../store/jobs.ts";
import type { Job, JobProgress } from "../types.ts";
import type { Assignment, JobSandbox } from "./runner.ts";

/** One worker's hold on one job. All that the worker records goes through here, and so is redacted. */
export class Attempt implements Assignment {
  private readonly controller = new AbortController();
  readonly signal = this.controller.signal;
  redact: Redact = scrub;
  /** The job's cost with that of the turn being read, which is recorded when that turn ends. */
  spent: number | undefined;

  constructor(
    readonly store: Store,
    public job: Job,
  ) {}

  readonly reporter: Reporter = {
    ...silentReporter,
    notice: (text) => this.event("notice", text),
    warn: (text) => this.event("warning", text),
    progress: async (title, work) => {
      this.wait(title);
      try {
        return await work(() => {});
      } finally {
        this.wait(undefined);
      }
    },
  };

  abort(reason: unknown): void {
    this.controller.abort(reason);
  }

  /** Aborts if the job has been cancelled. */
  check(): void {
    if (requireJob(this.store, this.job.id).state !== "running") this.abort(new Error("it was cancelled"));
  }

  /** Nothing is recorded for a job that has been cancelled, so that a retry starts clean. */
  update(changes: Partial<JobProgress>, kind?: string, message = ""): void {
    this.store.transaction(() => {
      this.check();
      this.signal.throwIfAborted();
      this.job = updateJob(this.store, this.job.id, changes);
      if (kind) this.event(kind, message);
    });
  }

  event(kind: string, message: string): void {
    recordEvent(this.store, this.job, kind, this.redact(message));
  }

  wait(reason: string | undefined): void {
    if (reason === detailsOf(this.job).waiting || this.signal.aborted) return;
    const job = tryOnJob(this.store, this.job.id, { type: "waiting", reason: reason && this.redact(reason) });
    if (!job) return;
    this.job = job;
    if (reason) this.event("waiting", reason);
  }

  learnSecrets({ session, input }: JobSandbox): void {
    const carried = secretsOf(session, input.profile.settings.scan_ignore);
    const { mcp, settings } = input.profile;
    const given = [
      settings.env,
      ...mcp.map((server) => (server.transport === "stdio" ? server.env : server.headers)),
    ];
    const keys = [...keysOf(input.credential).map(({ value }) => value), ...given.flatMap(secretValues)];
    const withoutKeys = redactor(keys);
    this.redact = (text) => withoutKeys(carried.redact(text));
  }

  /** Runs `work`, and aborts the attempt with `fault` if that takes longer than `ms`. */
  async within<T>(ms: number | undefined, fault: () => Error, work: () => Promise<T>): Promise<T> {
    const timer =
      ms === undefined ? undefined : setTimeout(() => this.abort(fault()), Math.min(ms, 2 ** 31 - 1));
    try {
      return await work();
    } finally {
      clearTimeout(timer);
    }
  }
}
