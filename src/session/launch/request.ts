import { UsageError } from "../../core/errors.ts";
import type { Repo } from "../../core/session.ts";
import type { Start } from "../../git/start.ts";
import type { Backend } from "../../sandbox/backend.ts";
import type { HeadStart } from "../../sandbox/docker/inspect.ts";
import { isThrowaway, type Purpose } from "../../sandbox/plan/purpose.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { Step } from "../../sandbox/step.ts";
import { lastUsedSession } from "../records.ts";

export interface LaunchRequest {
  repo: Repo;
  /** A seat that exists stays a review, whatever this says. */
  purpose: Purpose;
  /** An adapter's name, or `shell` for the sandbox of whichever harness the session has. */
  harness: string;
  account?: string | undefined;
  /** An id or a name. With none, the session used last, or a first one. */
  session?: string | undefined;
  /** Makes a new session whatever exists. */
  new?: boolean | undefined;
  /** These four describe a new session. */
  name?: string | undefined;
  base?: string | undefined;
  pr?: string | undefined;
  dirty?: boolean | undefined;
  /** With none, the sandbox is a container on the checkout's engine, which can use `head`. */
  backend?: Backend | undefined;
  head?: HeadStart | undefined;
}

export interface Launch {
  sandbox: Sandbox;
  /** What was done with the sandbox, or would be in a dry run. */
  step: Step;
  /** Set for a new session. */
  start?: Start;
}

export function wantsNewSession(
  request: Pick<LaunchRequest, "new" | "name" | "base" | "pr" | "dirty">,
): boolean {
  return Boolean(request.new || request.name || request.base || request.pr || request.dirty);
}

export function needsNewSession(request: LaunchRequest): boolean {
  if (isThrowaway(request.purpose)) return true;
  if (request.session === undefined) return wantsNewSession(request) || !lastUsedSession(request.repo);
  if (!wantsNewSession(request)) return false;
  throw new UsageError(
    `${request.session} names a session, while --new, --base, --pr, --dirty and --name each start another`,
    `Join it: omh ${request.session} ${request.harness}\nOr leave ${request.session} out.`,
  );
}
