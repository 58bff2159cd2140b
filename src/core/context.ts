import { AsyncLocalStorage } from "node:async_hooks";
import { homedir } from "node:os";

export type Environment = Readonly<Record<string, string | undefined>>;

/** All that omh takes from the process that it runs in. No other file reads these from `process`. */
export interface Context {
  readonly cwd: string;
  readonly env: Environment;
  readonly platform: NodeJS.Platform;
  /** Set when the terminal is a screen's or another program's, so that nothing may ask for a password on it. */
  readonly lacksTerminal?: boolean;
  /** Takes the place of the system's date in `dateNow`. */
  readonly clock?: (() => number) | undefined;
  /** Takes the debug log, whatever `OMH_DEBUG` says. */
  readonly log?: ((line: string) => void) | undefined;
}

/** Read at each use, since the current folder can be removed under a process. */
export const PROCESS_CONTEXT: Context = {
  get cwd() {
    return process.cwd();
  },
  get env() {
    return process.env;
  },
  platform: process.platform,
};

const contexts = new AsyncLocalStorage<Context>();

export const context = (): Context => contexts.getStore() ?? PROCESS_CONTEXT;

/** `work`, and all that it starts, sees `given`. Several can be under way in one process. */
export const withContext = <T>(given: Context, work: () => T): T => contexts.run(given, work);

/**
 * The date in milliseconds, for all that omh records and for the age of a record. A wait uses `performance.now()`.
 * Only a time that the system or another program wrote, such as a file's, is compared with `Date.now()`.
 */
export const dateNow = (): number => (context().clock ?? Date.now)();

export const isoNow = (): string => new Date(dateNow()).toISOString();

/** The user's own home folder. omh's is `omhHome()`. */
export const userHome = (): string => context().env.HOME || homedir();
