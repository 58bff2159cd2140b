import { constants } from "node:os";
import type { Reporter } from "../core/reporter.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

const due = new Set<() => Promise<void>>();
/** It never settles, so that no more work begins, and what fails for having been tidied away reports nothing. */
let ending: Promise<never> | undefined;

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
  if (ending) end();
  ending ??= Promise.allSettled([...due].map((tidy) => tidy())).then(() => new Promise(end));
}

export const tidying: Reporter["tidying"] = async (work, tidy) => {
  await ending;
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
    await ending;
    due.delete(tidyOnce);
    if (due.size === 0) stopListening();
  }
};
