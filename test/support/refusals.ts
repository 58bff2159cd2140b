import { expect } from "vitest";
import type { ErrorCode } from "../../src/core/error-codes.ts";
import { isOmhError } from "../../src/core/errors.ts";

// A test of a failure names its code, which scripts depend on. `World.refusal` does the same for a command.

/** For `toThrow`. */
export function failure(code: ErrorCode, words: string | RegExp = "") {
  const message = typeof words === "string" ? expect.stringContaining(words) : expect.stringMatching(words);
  return expect.objectContaining({ code, message });
}

function shown(code: ErrorCode, error: unknown): string {
  if (!isOmhError(error)) throw error;
  expect(error.code, error.message).toBe(code);
  return [error.message, error.evidence, error.remedy].join("\n");
}

/** All that the user would read of a refusal, which must have this code. */
export function refusal(code: ErrorCode, work: () => unknown): string {
  try {
    work();
  } catch (error) {
    return shown(code, error);
  }
  throw new Error("it was not refused");
}

/** The same, of a promise. */
export function refusalOf(code: ErrorCode, attempt: Promise<unknown>): Promise<string> {
  return attempt.then(
    () => Promise.reject(new Error("it was not refused")),
    (error) => shown(code, error),
  );
}
