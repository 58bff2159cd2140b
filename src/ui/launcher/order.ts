import { context, withContext } from "../../core/context.ts";
import { asOmhError } from "../../core/failure.ts";
import type { Reporter } from "../../core/reporter.ts";
import type { Repo } from "../../core/session.ts";
import type { Caller } from "../../operations/caller.ts";
import { mask } from "../../secrets/masking/mask.ts";
import type { Host } from "./host.ts";

interface OrderBase {
  /** Such as `Sync of s01`. */
  title: string;
  makesSession?: true;
}

/** What an action comes to, once its questions are answered: an operation. */
export interface OperationOrder extends OrderBase {
  /** It has the terminal, where git can ask for a passphrase. */
  onTerminal?: true;
  run(caller: Caller): Promise<{ lines: string[]; needsUser?: boolean }>;
}

/** Or a program, which has the terminal until it ends. */
export interface ProgramOrder extends OrderBase {
  /** Returns its exit code. */
  enter(): Promise<number>;
  /** Whether its last words are still unread. */
  leftMessage(code: number, tookMs: number): boolean;
}

export type Order = OperationOrder | ProgramOrder;

/** How an order came out. Its text is masked here, since wrapping could split a secret. */
export interface Report {
  title: string;
  outcome: "done" | "needs reading" | "failed" | "may need the terminal";
  /** For the status line. */
  gist: string;
  text: string;
  notices: number;
}

/** Git fails so when it cannot ask for a password, or for a key's passphrase, and so does sudo. */
const FOR_WANT_OF_TERMINAL = [
  "git_failed",
  "git_not_configured",
  "needs_terminal",
  "needs_consent",
  "no_engine",
];

export function failureReport({ title }: Order, thrown: unknown, said: string[] = []): Report {
  const { code, message, evidence, remedy } = asOmhError(thrown);
  const quoted = evidence && mask(evidence).trimEnd().replace(/^/gm, "| ");
  return {
    title: mask(`${title} did not succeed`),
    outcome: FOR_WANT_OF_TERMINAL.includes(code) ? "may need the terminal" : "failed",
    gist: mask(message),
    text: mask([message, quoted, remedy, ...said].filter(Boolean).join("\n")),
    notices: said.length,
  };
}

/** Runs `work` as a command in that checkout would run. */
export function inCheckout<T>(host: Host, repo: Repo, onTerminal: boolean, work: () => T): T {
  const { platform, env } = context();
  const given = { ...env, OMH_DETACH_KEY: host.detachKey };
  return withContext({ cwd: repo.root, env: given, platform, lacksTerminal: !onTerminal }, work);
}

/** Runs an operation, with `asking` for its questions and its progress. It never throws. */
export async function carryOut(
  order: OperationOrder,
  host: Host,
  repo: Repo,
  asking: Reporter,
): Promise<Report> {
  const said: string[] = [];
  let hasWarned = false;
  const reporter: Reporter = {
    ...asking,
    notice: (text) => void said.push(text),
    warn(text) {
      hasWarned = true;
      said.push(`Warning: ${text}`);
    },
  };
  try {
    const run = () => order.run({ reporter, dryRun: host.dryRun });
    const { lines, needsUser } = await inCheckout(host, repo, Boolean(order.onTerminal), run);
    return {
      title: mask(order.title),
      outcome: needsUser || hasWarned ? "needs reading" : "done",
      gist: mask(lines[0] ?? "").replace(/:$/, "."),
      text: mask([...lines, ...said].join("\n")),
      notices: said.length,
    };
  } catch (error) {
    return failureReport(order, error, said);
  }
}
