import { constants } from "node:os";
import { OmhError } from "../core/errors.ts";
import type { Reporter } from "../core/reporter.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

const due = new Set<() => Promise<void>>();
let finishActions: (() => Promise<void>) | undefined;
let windingUp: Promise<unknown> | undefined;
let wasSignalled = false;

/** For the launcher, whose actions run in omh's own process. Whatever ends omh waits for `finish`. */
export function hostActions(finish: () => Promise<void>): void {
  finishActions = finish;
}

function windUp(): Promise<unknown> {
  windingUp ??= Promise.allSettled([...due, finishActions].map((step) => step?.()));
  return windingUp;
}

/** Once omh is ending it never settles, so that no more work begins, and what was tidied away reports nothing. */
const unlessEnding = () => windingUp && new Promise<never>(() => {});

export async function exitWhenTidy(code: number): Promise<never> {
  await windUp();
  return process.exit(code);
}

/** Ctrl-C at a question ends the command that asked. In the launcher that is one action, and the others go on. */
export function interruptQuestion(): Promise<never> {
  process.stderr.write("\n");
  return finishActions
    ? Promise.reject(new OmhError("needs_consent", "its question was cancelled"))
    : exitWhenTidy(130);
}

function stopListening(): void {
  for (const signal of SIGNALS) process.off(signal, onSignal);
}

/** It goes on listening, or Ink's own handler would end omh at once. A second signal does that. */
function onSignal(signal: NodeJS.Signals): void {
  const end = () => {
    stopListening();
    // Ink's handler gets the signal on the event loop's next turn, which never comes if nothing is left to do.
    process.exitCode = 128 + constants.signals[signal];
    process.kill(process.pid, signal);
  };
  // A terminal that closes can send two, one from the shell and one from the kernel.
  if (wasSignalled && signal !== "SIGHUP") end();
  else void windUp().then(end);
  wasSignalled = true;
}

export const tidying: Reporter["tidying"] = async (work, tidy) => {
  await unlessEnding();
  let tidied: Promise<void> | undefined;
  const tidyOnce = () => {
    tidied ??= tidy();
    return tidied;
  };
  if (due.size === 0) for (const signal of SIGNALS) process.on(signal, onSignal);
  due.add(tidyOnce);
  try {
    return await work().finally(tidyOnce);
  } finally {
    await unlessEnding();
    due.delete(tidyOnce);
    if (due.size === 0) stopListening();
  }
};
