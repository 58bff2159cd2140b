import { printable } from "../../core/text.ts";
import type { JobView } from "../../jobs/view.ts";
import type { Following, JobInTree } from "../../operations/jobs.ts";
import type { Begun, Foreground } from "../../operations/run-jobs.ts";
import { outcomeLines } from "../../ui/jobs.ts";
import { type Output, outputTo } from "../../ui/output.ts";
import type { Cli } from "../context.ts";

const RESULT_OBJECT = /\{\s*"omh_result".*/g;

export function liveLines(out: Output): Following {
  return {
    onEvent: ({ job, kind, message }) =>
      out.line(`${out.paint("dim", `${job} ${kind}:`)} ${printable(message)}`),
    onOutput(job, text) {
      const lines = text
        .replace(RESULT_OBJECT, "")
        .split(/\r?\n/)
        .filter((line) => line.trim() && !line.startsWith("[turn "));
      for (const line of lines) out.line(`${out.paint("dim", `${job} |`)} ${printable(line)}`);
    },
  };
}

export function printOutcome({ out }: Cli, { job, tree }: JobInTree): void {
  out.answer(job, () => outcomeLines(out, job, tree));
  if (job.state !== "succeeded" || job.awaiting) process.exitCode = 1;
}

/** Runs a job here, telling of it on standard error until Ctrl-C cancels it. */
export async function runHere(cli: Cli, begin: (here: Foreground) => Promise<Begun>): Promise<void> {
  const interrupt = new AbortController();
  const interruption = () => {
    process.on("SIGINT", () => (interrupt.signal.aborted ? process.exit(130) : interrupt.abort()));
    return interrupt.signal;
  };
  const begun = await begin({ ...liveLines(outputTo(process.stderr, cli.globals)), interruption });
  printOutcome(cli, begun);
  if (interrupt.signal.aborted) process.exitCode = 130;
  for (const notice of begun.notices) cli.reporter.notice(notice);
}

/** For a job that is left to the daemon. */
export function printQueued(cli: Cli, { job, notices }: Begun, said: (job: JobView) => string): void {
  cli.out.answer(job, () => (cli.dryRun ? `Dry run: ${said(job)}` : said(job)));
  for (const notice of notices) cli.reporter.notice(notice);
}
