/** How an operation talks to whoever started it. Operations never print. */
export interface Reporter {
  notice(text: string): void;
  warn(text: string): void;
  /** The user's answer, or undefined when there is nobody to ask. */
  confirm(question: string): Promise<boolean | undefined>;
  /** A line that the user types, or undefined when there is nobody to ask. */
  ask(question: string): Promise<string | undefined>;
  /** Shows slow work while it runs; `step` says what it is doing now. */
  progress<T>(title: string, work: (step: (text: string) => void) => Promise<T>): Promise<T>;
  /** Runs `work` and then `tidy`, which also runs if the user interrupts omh. */
  tidying<T>(work: () => Promise<T>, tidy: () => Promise<void>): Promise<T>;
}

export const silentReporter: Reporter = {
  notice() {},
  warn() {},
  confirm: async () => undefined,
  ask: async () => undefined,
  progress: (_title, work) => work(() => {}),
  tidying: (work, tidy) => work().finally(tidy),
};

/** For `--yes`. */
export function agreeing(reporter: Reporter): Reporter {
  return { ...reporter, confirm: async () => true };
}
