/**
 * What omh and images/guest/enter say to each other before a program starts. No later version may change this, since a
 * running agent must stay within reach of every release.
 */
import { OmhError } from "../../core/errors.ts";
import { shellCommand, shellQuote } from "../../core/text.ts";

/** Raise it, here and in images/guest/enter, with any change to requests.ts or to a program that a request runs. */
export const PROTOCOL_VERSION = 1;
/** The version of omh 0.1.0, whose greeting names none. */
export const UNVERSIONED = 0;

export interface Greeting {
  version: number;
  pid: number;
  /** A read-only mount that the sandbox was given and no longer has. It then starts no program. */
  lostMount: string | undefined;
  /** The harnesses and shells that are running there. */
  live: string[];
}

const GREETING = /^omh-ready(?:\/(?<version>\d+))? (?<pid>\d+) (?<rest>.*)/;
const NO_LOST_MOUNT = "-";

export function parseGreeting(line: string): Greeting | undefined {
  const { version, pid, rest = "" } = GREETING.exec(line)?.groups ?? {};
  if (!pid) return undefined;
  const words = rest.split(" ").filter(Boolean);
  const lost = version ? words.shift() : undefined;
  return {
    version: version ? Number(version) : UNVERSIONED,
    pid: Number(pid),
    lostMount: lost === NO_LOST_MOUNT ? undefined : lost?.replaceAll("\\040", " "),
    live: [...new Set(words.map((name) => name.replace(/^s\d+-|[+@]\d+$/g, "")))],
  };
}

/** A session has `one` of a harness. A shell may `reuse` a terminal that nobody is looking at, or need a `fresh` one. */
export type Sharing = "one" | "reuse" | "fresh";

/** How a program is to run. Only one with a `name` counts as live. */
export type Mode =
  | { verb: "pass"; name: string }
  | { verb: "attach"; persistence: string; name: string; sharing: Sharing }
  | { verb: "detach"; name: string; sharing: Sharing };

export interface Start {
  mode: Mode;
  command: string[];
  env: Record<string, string>;
}

function wordsOf(mode: Mode): string[] {
  switch (mode.verb) {
    case "pass":
      return [mode.verb, mode.name];
    case "attach":
      return [mode.verb, mode.persistence, mode.name, mode.sharing];
    case "detach":
      return [mode.verb, mode.name, mode.sharing];
  }
}

/** The answer to a greeting: how many variables and words there are, then each of them. A NUL ends every field. */
export function encodeStart(version: number, { mode, command, env }: Start): string {
  const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  const words = [...wordsOf(mode), ...command];
  if ([...variables, ...words].some((field) => field.includes("\0")))
    throw new OmhError(
      "invalid_input",
      "an argument or a variable holds a NUL, which no program can be given",
      {
        remedy: "Take it out, or pass that text as the program's input.",
      },
    );
  if (version === UNVERSIONED)
    return `${[...variables.map((variable) => `export ${shellQuote(variable)}`), shellCommand(words)].join("\n")}\0`;
  return [variables.length, words.length, ...variables, ...words].map((field) => `${field}\0`).join("");
}

/** The line with which `attach` and `detach` answer. */
export function parseTerminal(line: string): { name: string; rejoined: boolean } | undefined {
  const [, how, name] = /^(started|joined) ([\w+.-]+)\n$/.exec(line) ?? [];
  return name ? { name, rejoined: how === "joined" } : undefined;
}
