import { inertName } from "../../github/inert.ts";
import { ACTIONS, type Action } from "../../jobs/actions.ts";
import type { Line } from "./lines.ts";

const RESUME_VERBS = ["retry", "continue", "abort", "answer"] as const;
const VERBS = ["help", "status", "merge", "retry", "cancel", "resume"] as const;

export type Command =
  | { kind: "help" | "status" | "merge" }
  | { kind: "retry" | "cancel"; job: string }
  | { kind: "resume"; job: string; verb: (typeof RESUME_VERBS)[number]; text: string }
  | { kind: Action; agent: string; text: string }
  /** A known command with a bad argument, which gets a reply. */
  | { kind: "mistake"; message: string; isAsk?: boolean }
  /** Shaped like a command, as a decorator or a word to a colleague is. It is only logged. */
  | { kind: "unknown" };

const isOneOf = <T extends string>(words: readonly T[], word: string): word is T => words.includes(word as T);

type Rest = Omit<Line, "address">;

/** The first word outside code, in lower case, and the line after it. */
function firstWord({ text, prose, below }: Rest): [word: string, rest: Rest] {
  const [taken = "", word = ""] = /^\s*(\S+)/.exec(prose) ?? [];
  const rest = { text: text.slice(taken.length), prose: prose.slice(taken.length), below };
  return [word.toLowerCase().replace(/(?<=\w)[.,:!]$/, ""), rest];
}

const mistake = (message: string, isAsk = false): Command => ({ kind: "mistake", message, isAsk });

function agentNamed(word: string, agents: readonly string[]): string | undefined {
  const wanted = word.replace(/^@|[,:]$/g, "");
  return agents.find((name) => name.toLowerCase() === wanted);
}

export function isOurs(address: string, agents: readonly string[]): boolean {
  return address === "/omh" || agentNamed(address, agents) !== undefined;
}

function verbCommand(verb: (typeof VERBS)[number], rest: Rest): Command {
  const [job, afterJob] = firstWord(rest);
  // "merge after the release" is no order to merge now.
  if (verb === "merge" && job)
    return mistake("`merge` takes nothing after it. Write `/omh merge` by itself.");
  if (verb === "help" || verb === "status" || verb === "merge") return { kind: verb };
  if (!job) return mistake(`\`${verb}\` needs a job id. \`/omh status\` lists the jobs.`);
  if (verb !== "resume") return { kind: verb, job };
  const [how, { text, below }] = firstWord(afterJob);
  return isOneOf(RESUME_VERBS, how)
    ? { kind: "resume", job, verb: how, text: (text + below).trim() }
    : mistake("Say how to resume: `/omh resume <job> retry|continue|abort|answer [text]`.");
}

function agentCommand(name: string, action: string, rest: Rest, agents: readonly string[]): Command {
  const agent = agentNamed(name, agents);
  if (agent && isOneOf(VERBS, action)) return verbCommand(action, rest);
  if (!isOneOf(ACTIONS, action)) return { kind: "unknown" };
  if (agent) return { kind: action, agent, text: rest.text.trim() || rest.below.trim() };
  const problem = name ? `There is no agent named ${inertName(name)}.` : "Name an agent to ask.";
  return mistake(`${problem} \`/omh help\` lists them.`, action === "ask");
}

export function parseCommand(line: Line, agents: readonly string[]): Command {
  if (!isOurs(line.address, agents)) return { kind: "unknown" };
  const [first, rest] = firstWord(line);
  if (line.address !== "/omh") return agentCommand(line.address, first, rest, agents);
  if (!first) return mistake("`/omh` needs a command. `/omh help` lists them.");
  if (isOneOf(VERBS, first)) return verbCommand(first, rest);
  const [second, afterSecond] = firstWord(rest);
  if (first === "ask") return agentCommand(second, "ask", afterSecond, agents);
  if (isOneOf(ACTIONS, first) && !agentNamed(first, agents))
    return mistake(`Name the agent first: \`/omh <agent> ${first}\`.`);
  return agentCommand(first, second, afterSecond, agents);
}
