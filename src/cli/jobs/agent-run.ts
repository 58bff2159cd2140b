import { type Command, InvalidArgumentError } from "commander";
import type { Action } from "../../jobs/actions.ts";
import { LONGEST_PROMPT } from "../../jobs/enqueue.ts";
import { type StartRequest, start } from "../../operations/run-jobs.ts";
import { explain } from "../command.ts";
import type { Cli } from "../context.ts";
import { repoOption, time } from "./options.ts";
import { printQueued, runHere } from "./running.ts";

type Options = Omit<StartRequest, "action" | "agent" | "prompt"> & { background?: true };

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
  { background, ...options }: Options,
): Promise<void> {
  const prompt = `${words}` === "-" ? await promptFromInput() : words.join(" ").replaceAll("\r\n", "\n");
  const request = { ...options, action, agent, prompt };
  if (background || cli.dryRun) printQueued(cli, await start(request, undefined, cli), ({ id }) => id);
  else await runHere(cli, (here) => start(request, here, cli));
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
