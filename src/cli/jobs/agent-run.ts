import { type Command, InvalidArgumentError } from "commander";
import { UsageError } from "../../core/errors.ts";
import { resolveStart } from "../../git/start.ts";
import type { Action } from "../../jobs/actions.ts";
import { enqueue, type JobRequest, LONGEST_PROMPT } from "../../jobs/enqueue.ts";
import { pullFromRemote } from "../../jobs/pull-head.ts";
import { trustedProfile } from "../../session/launch/inputs.ts";
import { engineFor } from "../../session/state.ts";
import { explain } from "../command.ts";
import type { Cli } from "../context.ts";
import { repoNamed, repoOption, storeFor, time } from "./options.ts";
import { leaveToDaemon, runHere } from "./running.ts";

type Options = Partial<Record<"repo" | "pr" | "task" | "base" | "lead" | "model" | "timeLimit", string>> & {
  costLimit?: number;
  background?: true;
};

const VERBS: [Action | "run", string, string][] = [
  ["ask", "Have an agent answer a question about the code", 'ada "Why is there a queue?"'],
  ["review", "Have an agent review a pull request, a task or a branch", "rex --task t1"],
  [
    "implement",
    "Have an agent make a change, which lands on a branch of its own",
    'ada "Add a --quiet flag"',
  ],
  [
    "run",
    "Implement with --task, review with --pr, and otherwise ask",
    'ada --task quiet "Add a --quiet flag"',
  ],
];

function dollars(word: string): number {
  if (/^\d*\.?\d+$/.test(word) && Number(word) > 0) return Number(word);
  throw new InvalidArgumentError("Give US dollars, such as 2.5.");
}

/** It stops as soon as it has too much, since the input may never end. */
async function promptFromInput(): Promise<string> {
  let text = "";
  for await (const chunk of process.stdin.setEncoding("utf8")) {
    text = `${text}${chunk}`.replace(/^\ufeff|\r(?=\n)/g, "");
    if (text.length > LONGEST_PROMPT) break;
  }
  return text;
}

async function queueJob(
  cli: Cli,
  action: Action,
  agent: string,
  words: string[],
  options: Options,
): Promise<void> {
  const { pr, task, lead, model, timeLimit: time_limit, costLimit: cost_limit } = options;
  if (pr && options.base)
    throw new UsageError("--pr and --base each say where to start", "Give only one of them.");
  const store = await storeFor(cli);
  const repo = (await repoNamed(store, options.repo)) ?? cli.repo();
  const prompt = `${words}` === "-" ? await promptFromInput() : words.join(" ").replaceAll("\r\n", "\n");
  const pull = pr === undefined ? undefined : await pullFromRemote(repo, pr);
  const base = options.base && (await resolveStart(repo, { base: options.base, dryRun: true })).commit;
  const request: JobRequest = {
    action,
    agent,
    repo,
    prompt,
    pull,
    base,
    task,
    lead,
    model,
    time_limit,
    cost_limit,
  };
  const begin = () => enqueue(store, request);
  store.transaction(begin, true);
  // Only here is there somebody to ask.
  const { settings } = await trustedProfile(repo, cli.reporter, cli.dryRun);
  if (options.background || cli.dryRun) return leaveToDaemon(cli, store, begin, ({ id }) => id);
  if (settings.jobs.runner === "docker") await engineFor(repo);
  await runHere(cli, store, begin);
}

export function addJobVerbs(command: Command, cli: Cli): void {
  for (const [verb, summary, example] of VERBS) {
    explain(command.command(verb), summary, `omh agent ${verb} ${example}`)
      .argument("<name>", "the agent")
      .argument("[prompt...]", "what it is to do, or - to read that from standard input")
      .addOption(repoOption("where, if not here"))
      .option("--pr <number>", "start from this pull request's head")
      .option("--task <name>", "carry this task on; implement starts it if it is new")
      .option("--base <ref>", "start from this commit, not from trunk")
      .option("--lead <agent>", "who is to make the changes that a review asks for")
      .option("--model <model>", "in place of the agent's own")
      .option("--time-limit <time>", "in place of jobs.time_limit", time)
      .option("--cost-limit <dollars>", "in place of jobs.cost_limit", dollars)
      .option("--background", "queue it for the daemon, and print its id")
      .action((name: string, words: string[], options: Options) => {
        const implied = options.task ? "implement" : options.pr ? "review" : "ask";
        return queueJob(cli, verb === "run" ? implied : verb, name, words, options);
      });
  }
}
