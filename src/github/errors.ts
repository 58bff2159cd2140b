import { messageOf, OmhError } from "../core/errors.ts";
import { howToLogIn, type Login } from "./login.ts";

export class GitHubError extends OmhError {
  constructor(
    message: string,
    /** 0 when no answer came, and 429 for every rate limit. */
    readonly httpStatus: number,
    /** GitHub's own words. */
    readonly said: string,
    remedy: string,
  ) {
    super("github_failed", message, { evidence: said, remedy });
  }
}

export function isGitHubError(error: unknown): error is GitHubError {
  return error instanceof GitHubError;
}

export function answered(error: unknown, ...statuses: number[]): error is GitHubError {
  return isGitHubError(error) && statuses.includes(error.httpStatus);
}

/** Whether the same request may succeed later. A login can be renewed, so a 401 counts. */
export function isTransient(error: unknown): boolean {
  return answered(error, 0, 401, 429) || (isGitHubError(error) && error.httpStatus >= 500);
}

/** For `.catch`: these statuses mean that there is no answer, and all else is still a failure. */
export function absentOn(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!answered(error, ...statuses)) throw error;
  };
}

interface Failure {
  response?: { status: number; data?: { message?: string; errors?: (string | { message?: string })[] } };
}

export function explained(error: unknown, request: string, login: Login, pausedUntil: number): GitHubError {
  const { status = 0, data } = (error as Failure).response ?? {};
  const details = data?.errors?.map((each) => (typeof each === "string" ? each : each.message)) ?? [];
  const words = [data?.message ?? messageOf(error), ...details].filter(Boolean).join(": ");
  const said = words.replaceAll(login.token, "(hidden)").slice(0, 500);
  const failure = (message: string, remedy: string, code = status) =>
    new GitHubError(message, code, said, remedy);

  if (status === 0)
    return failure(
      `${login.baseUrl} cannot be reached`,
      "Check the network, and that this is the address of its API.",
    );
  if (status === 429)
    return failure(
      "GitHub's rate limit is reached",
      `Try again after ${new Date(pausedUntil).toISOString()}.`,
    );
  if (status === 401)
    return failure(`GitHub refused the token from ${login.source}`, howToLogIn(new URL(login.baseUrl)));
  const remedy =
    status >= 500
      ? "Try again in a moment."
      : status === 403 || status === 404
        ? `Check the name, and that the token from ${login.source} may write to the repository.`
        : "Put right what GitHub reports, then try again.";
  return failure(`GitHub answered ${status} to ${request}`, remedy);
}
