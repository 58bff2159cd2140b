import { appendFileSync, mkdirSync, writeSync } from "node:fs";
import { dirname } from "node:path";
import { context } from "./context.ts";
import { codeOf, isOmhError, unlessThrown } from "./errors.ts";
import { printableLine } from "./text.ts";

/** What `OMH_DEBUG=1` shows: each git command, engine request and lock, and each error that omh carries on after. */

const isDebugging = (): boolean => context().log !== undefined || context().env.OMH_DEBUG === "1";

/** Names the log's file for a process that omh starts in the background, which has no standard error. */
export const LOG_FILE_VARIABLE = "OMH_DEBUG_FILE";

const LONGEST_LINE = 500;

let mask: ((text: string) => string) | undefined;

/** The record of carried secrets is kept by a layer above this one. Until it is given, nothing is logged. */
export function maskDebugLinesWith(masker: (text: string) => string): void {
  mask = masker;
}

const withoutPasswords = (text: string) => text.replace(/(\w+:\/\/)[^/\s]*@/g, "$1[hidden]@");

function debug(area: string, text: string): void {
  if (!isDebugging() || !mask) return;
  const masker = mask;
  // A log that cannot be written must not change what omh does.
  unlessThrown(() => {
    // Masked before it is cut, since half of a secret would not be recognised.
    const shown = printableLine(masker(withoutPasswords(text))).slice(0, LONGEST_LINE);
    const line = `${new Date().toISOString().slice(11, 23)} omh[${process.pid}] ${area}: ${shown}\n`;
    const { log } = context();
    if (log) return void log(line.trimEnd());
    const file = context().env[LOG_FILE_VARIABLE];
    if (!file) return void writeSync(2, line);
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    appendFileSync(file, line, { mode: 0o600 });
  });
}

/** Returns what to call when the step has ended. It logs the step, how it ended and how long it took. */
export function debugTimer(area: string, step: () => string): (outcome: string) => void {
  if (!isDebugging()) return () => {};
  const started = performance.now();
  return (outcome) => debug(area, `${(performance.now() - started).toFixed(0)} ms, ${outcome}: ${step()}`);
}

/**
 * Only omh's own messages and the system's are quoted. A parser's has a piece of its input, and a program's has its
 * output, where masking would miss half a secret, or a key that was never carried.
 */
function safeWords(error: unknown): string {
  if (!(error instanceof Error)) return `a thrown ${typeof error}`;
  if (isOmhError(error) || "syscall" in error) return error.message;
  return [error.name, codeOf(error)].filter(Boolean).join(" ");
}

/** For `catch`, where omh carries on whatever the failure. */
export function ignored(error: unknown): undefined {
  if (isDebugging()) debug("ignored", safeWords(error));
}

/** For `.catch`, where omh carries on with `value`. */
export function ignoredAs<T>(value: T): (error: unknown) => T {
  return (error) => ignored(error) ?? value;
}
