import { resolve } from "node:path";
import { type Context, PROCESS_CONTEXT, withContext } from "../core/context.ts";
import { asOmhError } from "../core/failure.ts";
import { silentReporter } from "../core/reporter.ts";
import type { Caller } from "../operations/caller.ts";
import { mask, maskedJson } from "../secrets/masking/mask.ts";
import type { OmhOptions } from "./types.ts";

/** Runs an operation in the context of one `createOmh`. */
export type Run = <T>(operation: (caller: Caller) => Promise<T>) => Promise<T>;

/** An answer as `--json` would print it, since a caller is as likely to log it. */
export const masked = <T extends object>(answer: T): T => JSON.parse(maskedJson(answer));

function rethrowMasked(thrown: unknown): never {
  // The caller's own signal says so in the usual way.
  if (thrown instanceof Error && thrown.name === "AbortError") throw thrown;
  const error = asOmhError(thrown);
  const { message, stack, remedy, evidence } = error;
  throw Object.assign(error, masked({ message, stack, remedy, evidence }));
}

export function runnerFor(options: OmhOptions): Run {
  const { cwd, home, env = PROCESS_CONTEXT.env, platform, clock, onNotice, log } = options;
  const given: Context = {
    cwd: resolve(cwd),
    env: home === undefined ? { ...env } : { ...env, OMH_HOME: resolve(home) },
    platform: platform ?? PROCESS_CONTEXT.platform,
    clock: clock && (() => Math.round(clock())),
    log,
    lacksTerminal: true,
  };
  const say = (text: string) => onNotice?.(mask(text));
  const caller = { reporter: { ...silentReporter, notice: say, warn: say }, dryRun: false };
  return (operation) => withContext(given, () => (async () => operation(caller))().catch(rethrowMasked));
}
