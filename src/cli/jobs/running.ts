import { printable } from "../../core/text.ts";
import { reasonOf } from "../../engine/errors.ts";
import type { Watcher } from "../../jobs/follow.ts";
import { runInForeground } from "../../jobs/scheduler/foreground.ts";
import { runningDaemon } from "../../jobs/store/daemon.ts";
import type { Store } from "../../jobs/store/database.ts";
import { listJobs } from "../../jobs/store/jobs.ts";
import { namedRepos } from "../../jobs/store/repos.ts";
import type { Job } from "../../jobs/types.ts";
import { viewOf } from "../../jobs/view.ts";
import { outcomeLines } from "../../ui/jobs.ts";
import { type Output, outputTo } from "../../ui/output.ts";
import type { Cli } from "../context.ts";

const RESULT_OBJECT = /\{\s*"omh_result".*/g;

export function liveLines(out: Output): Watcher {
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

export function printOutcome(cli: Cli, store: Store, job: Job): void {
  const view = viewOf(store, job);
  cli.out.answer(view, () => outcomeLines(cli.out, view, listJobs(store, { root: job.root_job_id })));
  if (job.state !== "succeeded" || view.awaiting) process.exitCode = 1;
}

/** Runs the tree of the job that `begin` queues, here, telling of it on standard error. Ctrl-C cancels it. */
export async function runHere(cli: Cli, store: Store, begin: () => Job, fromNow = false): Promise<void> {
  const interrupt = new AbortController();
  process.on("SIGINT", () => (interrupt.signal.aborted ? process.exit(130) : interrupt.abort()));
  const onError = (error: unknown) => cli.reporter.warn(reasonOf(error));
  const watcher = { ...liveLines(outputTo(process.stderr, cli.globals)), onError, fromNow };
  const job = await runInForeground(store, begin, watcher, interrupt.signal);
  printOutcome(cli, store, job);
  const watched = namedRepos(store).find(({ repo }) => repo.key === job.repo.key);
  if (watched?.enabled && job.state === "succeeded" && job.commits?.length) {
    const when = runningDaemon(store) ? `To see where: omh job show ${job.id}` : "Start it: omh daemon start";
    cli.reporter.notice(`the daemon pushes this to a pull request of ${watched.name}. ${when}`);
  }
  if (interrupt.signal.aborted) process.exitCode = 130;
  else if (job.state === "queued" && !runningDaemon(store))
    cli.reporter.notice(
      `${job.id} stays queued for the daemon (omh daemon start). To try it now: omh job retry ${job.id} --wait`,
    );
}

/** Leaves the job that `begin` queues to the daemon. */
export function leaveToDaemon(cli: Cli, store: Store, begin: () => Job, said: (job: Job) => string): void {
  const job = store.transaction(begin, cli.dryRun);
  cli.out.answer(viewOf(store, job), () => (cli.dryRun ? `Dry run: ${said(job)}` : said(job)));
  if (!cli.dryRun && !runningDaemon(store))
    cli.reporter.notice("no daemon is running to take it up. Start one: omh daemon start");
}
