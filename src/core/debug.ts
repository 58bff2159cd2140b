import { appendFileSync, mkdirSync, writeSync } from "node:fs";
import { context } from "./context.ts";
import { messageOf } from "./errors.ts";
import { inHome } from "./paths.ts";
import { printableLine } from "./text.ts";

/** What `OMH_DEBUG=1` shows: each git command, engine request and lock, and each error that omh carries on after. */

const isDebugging = (): boolean => context().log !== undefined || context().env.OMH_DEBUG === "1";

/** Set for a process that omh starts in the background, which has no standard error. */
export const BACKGROUND_VARIABLE = "OMH_IN_BACKGROUND";

const LONGEST_LINE = 500;

let mask: ((text: string) => string) | undefined;

/** The record of carried secrets is kept by a layer above this one. Until it is given, nothing is logged. */
export function maskDebugLinesWith(masker: (text: string) => string): void {
  mask = masker;
}

const withoutPasswords = (text: string) => text.replace(/(\w+:\/\/)[^/\s]*@/g, "$1[hidden]@");

function debug(area: string, text: string): void {
  if (!isDebugging() || !mask) return;
  try {
    // Masked before it is cut, since half of a secret would not be recognised.
    const shown = printableLine(mask(withoutPasswords(text))).slice(0, LONGEST_LINE);
    const line = `${new Date().toISOString().slice(11, 23)} omh[${process.pid}] ${area}: ${shown}\n`;
    const { log } = context();
    if (log) return void log(line.trimEnd());
    if (!context().env[BACKGROUND_VARIABLE]) return void writeSync(2, line);
    mkdirSync(inHome("logs"), { recursive: true, mode: 0o700 });
    appendFileSync(inHome("logs", "debug.log"), line, { mode: 0o600 });
  } catch {
    // A log that cannot be written must not change what omh does.
  }
}

/** Returns what to call when the step has ended. It logs the step, how it ended and how long it took. */
export function debugTimer(area: string, step: () => string): (outcome: string) => void {
  if (!isDebugging()) return () => {};
  const started = performance.now();
  return (outcome) => debug(area, `${(performance.now() - started).toFixed(0)} ms, ${outcome}: ${step()}`);
}

/** For `.catch`, where omh carries on whatever the failure. */
export function ignored(error: unknown): undefined {
  debug("ignored", messageOf(error));
}
