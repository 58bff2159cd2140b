import type { Repo } from "../../core/session.ts";
import type { Start } from "../../git/start.ts";
import type { Profile } from "../../profile/types.ts";
import type { Seat } from "../../sandbox/plan/input.ts";
import type { Remote, Sandbox } from "../../sandbox/sandbox.ts";
import type { HeadStart } from "./inspect.ts";
import type { Step } from "./reuse.ts";

/** What a launch asks of the sandbox itself, whichever session it is for. */
export interface SandboxOptions {
  /** An adapter's name, or `shell` for the sandbox of whichever harness the session has. */
  harness: string;
  account?: string | undefined;
  /** Makes a new session a read-only seat. One that exists is what its record says. */
  seat?: Seat | undefined;
  /** Gets the session ready and starts no container for it. */
  remote?: Remote | undefined;
  /** Points the harness at a scripted model, with no login. */
  standIn?: { url: string } | undefined;
  /** Starts with no credential, because a login is about to be made. */
  loggingIn?: true | undefined;
}

export interface LaunchRequest extends SandboxOptions {
  repo: Repo;
  /** An id or a name. With none, the session used last, or a first one. */
  session?: string | undefined;
  /** Makes a new session whatever exists. */
  new?: boolean | undefined;
  /** These four describe a new session. */
  name?: string | undefined;
  base?: string | undefined;
  pr?: string | undefined;
  dirty?: boolean | undefined;
  dryRun?: boolean | undefined;
  /** A session of omh's own, which no other launch joins and which skips the project's setup. */
  scratch?: true;
  /** The job that a new session is for. */
  job?: string;
  head?: HeadStart | undefined;
  /** Changes the profile before it is planned, as doctor does to add its canaries. */
  adjust?: ((profile: Profile) => Profile) | undefined;
}

export interface Launch {
  sandbox: Sandbox;
  /** What was done with the container, or would be in a dry run. */
  step: Step;
  /** Set for a new session. */
  start?: Start;
  /** Work that need not hold the agent up. Call it once the agent has started, and wait for it before exiting. */
  settle(): Promise<void>;
}

export function wantsNewSession(
  request: Pick<LaunchRequest, "new" | "name" | "base" | "pr" | "dirty">,
): boolean {
  return Boolean(request.new || request.name || request.base || request.pr || request.dirty);
}
