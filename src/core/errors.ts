import type { ErrorCode } from "./error-codes.ts";

export interface ErrorDetails {
  /** What to do next, usually a command. */
  remedy?: string;
  /** Somebody else's words that back the message: git's, the engine's, the end of a log. */
  evidence?: string;
  exitCode?: number;
  cause?: unknown;
}

/** A refusal or failure that is the user's to act on. Anything else that is thrown is a bug in omh. */
export class OmhError extends Error {
  /** One of `ERROR_CODES`, or the code of the fault that ended a job. */
  readonly code: string;
  readonly remedy: string | undefined;
  readonly evidence: string | undefined;
  readonly exitCode: number;

  constructor(code: ErrorCode, message: string, details: ErrorDetails = {}) {
    super(message, { cause: details.cause });
    this.code = code;
    this.remedy = details.remedy;
    this.evidence = details.evidence;
    this.exitCode = details.exitCode ?? 1;
  }
}

export class UsageError extends OmhError {
  constructor(message: string, remedy: string) {
    super("usage", message, { remedy, exitCode: 2 });
  }
}

export function isOmhError(error: unknown): error is OmhError {
  return error instanceof OmhError;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The system's code for a failure, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  if (isOmhError(error)) return undefined;
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

/** For a question that a failure answers, such as whether some text parses. Any other failure goes to `ignored`. */
export function unlessThrown<T>(attempt: () => T): T | undefined {
  try {
    return attempt();
    // biome-ignore lint/plugin: nothing has gone wrong, so there is nothing to log.
  } catch {
    return undefined;
  }
}
