import { type Command, Option } from "commander";
import { UsageError } from "../../core/errors.ts";
import { plural, printableLine } from "../../core/text.ts";
import { blockedJobs, cancelBlocked } from "../../jobs/control.ts";
import { eventsOf } from "../../jobs/store/events.ts";
import { requireJob } from "../../jobs/store/jobs.ts";
import { repoNamed } from "../../jobs/store/repos.ts";
import { JOB_STATES, type JobState } from "../../jobs/types.ts";
import type { JobView } from "../../jobs/view.ts";
import * as jobOperations from "../../operations/jobs.ts";
import { type Begun, type Foreground, resume, retry } from "../../operations/run-jobs.ts";
import { durationMs } from "../../profile/quantities.ts";
import { detailLines, eventLine, jobLines } from "../../ui/jobs.ts";
import { outputTo } from "../../ui/output.ts";
import { headed } from "../../ui/table.ts";
import { age } from "../../ui/words.ts";
import { type DefineCommand, explain } from "../command.ts";
import type { Cli } from "../context.ts";
import { defineCleanup } from "../jobs/cleanup.ts";
import { limitOption, repoOption, storeToRead, time } from "../jobs/options.ts";
import { liveLines, printOutcome, printQueued, runHere } from "../jobs/running.ts";

interface Filter {
  repo?: string;
  agent?: string;
  state?: JobState;
}

const stateOption = (help: string) => new Option("--state <state>", help).choices(JOB_STATES);

async function list({ out }: Cli, request: jobOperations.ListRequest): Promise<void> {
  const jobs = await jobOperations.list(request);
  out.answer({ jobs }, () =>
    jobs.length > 0
      ? jobLines(out, jobs)
      : "No jobs. To start one: omh agent ask|review|implement <agent> <prompt>",
  );
}

async function cancelMany(
  cli: Cli,
  { repo, agent, state, olderThan, yes }: Filter & { olderThan?: string; yes?: true },
): Promise<void> {
  if (state !== "blocked") {
    throw new UsageError(
      state ? `only blocked jobs can be cancelled in bulk, not ${state} ones` : "say which job to cancel",
      "One job: omh job cancel <id>\nThe blocked ones: omh job cancel --state blocked",
    );
  }
  const store = await storeToRead();
  const jobs = blockedJobs(store, {
    repo: await repoNamed(store, repo),
    agent,
    olderThanMs: durationMs(olderThan ?? "off"),
  });
  const cancelled = Boolean(yes) && !cli.dryRun;
  if (cancelled) cancelBlocked(store, jobs);
  const rows = jobs.map((job) => [job.id, job.agent, printableLine(job.repo.root), age(job.updated_at)]);
  const some = plural(jobs.length, "job");
  cli.out.answer(
    {
      cancelled,
      jobs: jobs.map(({ id, agent, repo, updated_at }) => ({ id, agent, repo: repo.root, updated_at })),
    },
    () =>
      jobs.length === 0
        ? "No blocked job matches."
        : [
            ...headed(cli.out, ["JOB", "AGENT", "REPO", "AGE"], rows),
            cancelled ? `Cancelled ${some}.` : `To cancel ${some}, add --yes.`,
          ],
  );
}

function printStopped(cli: Cli, job: JobView): void {
  const kept = job.action === "implement" && job.session ? ` Its work is kept: omh ${job.session} diff` : "";
  const said =
    job.state === "cancelled"
      ? `is cancelled.${kept}`
      : "is being wound up: its coordinator has one last turn.";
  cli.out.answer(job, () => `${cli.dryRun ? "Dry run: " : ""}${job.id} ${said}`);
}

async function goOn(
  cli: Cli,
  wait: boolean | undefined,
  begin: (here: Foreground | undefined) => Promise<Begun>,
  said: string,
): Promise<void> {
  if (wait && !cli.dryRun) await runHere(cli, begin);
  else printQueued(cli, await begin(undefined), ({ id }) => `${id} ${said}.`);
}

/** Arguments as one text, in which each that begins an answer has a line of its own, as in a comment. */
function resumeText(verb: string, words: string[]): string {
  const beginsAnswer = (word: string) => /^answer$/i.test(verb) && /^[\w.-]+:/.test(word);
  return words
    .map((word) => `${beginsAnswer(word) ? "\n" : " "}${word}`)
    .join("")
    .trim();
}

const jobCommand: DefineCommand = (command, cli) => {
  explain(command, "Look at, retry and cancel the agents' jobs", "omh job list", "omh job watch j7");
  const verb = (name: string, summary: string, ...examples: string[]): Command =>
    explain(command.command(name), summary, ...examples.map((example) => `omh job ${name} ${example}`));
  const WAIT = ["--wait", "run it here, as if there were no daemon"] as const;

  verb("list", "List jobs, with the reason for each that waits", "--state blocked")
    .alias("ls")
    .addOption(repoOption())
    .option("--agent <name>", "only this agent's")
    .addOption(stateOption("only those in this state"))
    .addOption(limitOption(jobOperations.DEFAULT_LIMIT))
    .action((options) => list(cli, options));

  verb("show", "Show a job, its result and its tree", "j7")
    .argument("<id>")
    .action(async (id: string) => {
      const { job, tree } = await jobOperations.get(id);
      cli.out.answer(job, () => [
        ...detailLines(cli.out, job),
        ...(tree.length > 1 ? ["", ...jobLines(cli.out, tree)] : []),
      ]);
    });

  verb("events", "Show all that has happened to a job", "j7")
    .argument("<id>")
    .action(async (id: string) => {
      const store = await storeToRead();
      const events = eventsOf(store, requireJob(store, id).id);
      cli.out.answer({ events }, () => events.map((event) => eventLine(cli.out, event)));
    });

  verb("watch", "Follow a job's events and output until it ends. Ctrl-C leaves it running", "j7")
    .argument("<id>")
    .action(async (id: string) => {
      const out = cli.out.json ? outputTo(process.stderr, cli.globals) : cli.out;
      printOutcome(cli, await jobOperations.wait(id, liveLines(out), cli));
    });

  verb(
    "retry",
    "Queue a failed, blocked or cancelled job again, or end a deferred one's wait",
    "j7",
    "j7 --wait",
  )
    .argument("<id>")
    .option(...WAIT)
    .action((id: string, { wait }) => goOn(cli, wait, (here) => retry(id, here, cli), "is queued"));

  verb(
    "resume",
    "Tell a paused coordinator how to go on",
    "j7 retry use v2",
    "j7 continue",
    "j7 abort",
    'j7 answer "db: pg" "cache: none"',
  )
    .argument("<id>", "the coordinator's job")
    .argument("<verb>", "retry, continue or abort after a failure; answer for questions")
    .argument("[text...]")
    .option(...WAIT)
    .action((id: string, word: string, words: string[], { wait }) =>
      goOn(
        cli,
        wait,
        (here) => resume(id, { verb: word, text: resumeText(word, words) }, here, cli),
        "is resumed",
      ),
    );

  verb(
    "cancel",
    "Cancel a job and stop its sandbox, or cancel blocked jobs in bulk",
    "j7",
    "--state blocked --older-than 7d --yes",
  )
    .argument("[id]")
    .addOption(stateOption("in bulk: blocked"))
    .option("--older-than <time>", "in bulk: only those blocked for this long", time)
    .addOption(repoOption("in bulk: only this repository's"))
    .option("--agent <name>", "in bulk: only this agent's")
    .option("--yes", "in bulk: cancel them, and do not only list them")
    .action(async (id: string | undefined, options) => {
      if (id === undefined) return cancelMany(cli, options);
      if (Object.keys(options).some((key) => key !== "yes"))
        throw new UsageError("give a job's id or filters, not both", `omh job cancel ${id}`);
      printStopped(cli, await jobOperations.cancel(id, cli));
    });

  verb("kill", "Stop a tree of jobs, and give its coordinator one last turn", "j7")
    .argument("<root-id>")
    .action(async (id: string) => printStopped(cli, await jobOperations.kill(id, cli)));

  defineCleanup(command.command("cleanup"), cli);
};

export default jobCommand;
