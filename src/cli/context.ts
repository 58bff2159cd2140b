import { context } from "../core/context.ts";
import { UsageError } from "../core/errors.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Repo, Session } from "../core/session.ts";
import { checkoutAbove } from "../git/repo.ts";
import { sessionsOf } from "../home/sessions.ts";
import type { Caller } from "../operations/caller.ts";
import { openCheckout } from "../session/moved.ts";
import { findSession } from "../session/records.ts";
import { type Output, outputTo } from "../ui/output.ts";
import { terminalReporter } from "../ui/reporter.ts";
import type { Globals } from "./flags.ts";

/** What every command is given. Its members are computed when asked for, after the flags are parsed. */
export class Cli implements Caller {
  constructor(
    readonly globals: Globals,
    /** The id or name before the verb, as in `omh s02 diff`. */
    readonly namedSession: string | undefined,
  ) {}

  get dryRun(): boolean {
    return this.globals.dryRun;
  }

  /** Standard output, which holds answers and nothing else. */
  get out(): Output {
    return outputTo(process.stdout, this.globals);
  }

  get reporter(): Reporter {
    return terminalReporter(outputTo(process.stderr, this.globals));
  }

  repo(): Repo {
    return openCheckout(this.reporter, this.dryRun);
  }

  /** For the commands that also work outside a checkout. One that is there and cannot be read is still an error. */
  repoIfAny(): Repo | undefined {
    return checkoutAbove(context().cwd) === undefined ? undefined : this.repo();
  }

  /** The named session, or else the one used last. */
  session(): Session {
    return findSession(this.repo(), this.namedSession);
  }

  requireOneScope(all: boolean | undefined): void {
    if (all && this.namedSession)
      throw new UsageError("--all does not go with one session", `Leave out --all or ${this.namedSession}.`);
  }

  /** For a verb that takes `--all`. */
  sessions(all: boolean | undefined): Session[] {
    this.requireOneScope(all);
    return all ? sessionsOf(this.repo()) : [this.session()];
  }
}
