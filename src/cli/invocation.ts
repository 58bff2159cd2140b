import { commands, sessionVerbs } from "omh:names";
import { UsageError } from "../core/errors.ts";
import { isSessionId } from "../core/session.ts";
import { FLAGS, type Flags, type Globals, globalsOf, launchOnlyFlagIn, takeFlags } from "./flags.ts";

/** A command line, sorted into one of omh's two grammars. Launches skip commander, to start sooner. */
export type Invocation =
  | { kind: "launch"; flags: Flags; session: string | undefined; harness: string; args: string[] }
  | { kind: "command"; globals: Globals; session: string | undefined; words: string[] };

/** The `commands/s.ts` file has these aliases. */
const isCommand = (word: string) => commands.includes(word) || word === "sessions" || word === "help";

const TAKE_A_SESSION = ["s", "sessions", "graph"];

/** Everything after the harness is the harness's, but one of omh's long flags there is surely a slip. */
function harnessArguments(harness: string, words: string[]): string[] {
  const end = words.includes("--") ? words.indexOf("--") : words.length;
  for (const word of words.slice(0, end)) {
    const flag = FLAGS.find(({ long }) => long === word.split("=")[0]);
    if (!flag) continue;
    const usage = flag.value ? `${flag.long} ${flag.value}` : flag.long;
    throw new UsageError(
      `${flag.long} is omh's flag, not ${harness}'s`,
      `Put it first: omh ${usage} ${harness}\nOr hand it to ${harness}: omh ${harness} -- ${usage}`,
    );
  }
  return words.toSpliced(end, 1);
}

/** `isSessionName` is asked only about a word that is nothing else. */
export function parseInvocation(argv: string[], isSessionName: (word: string) => boolean): Invocation {
  const words = [...argv];
  const flags = takeFlags(words);
  const first = words[0];
  const namesSession =
    first !== undefined &&
    (isSessionId(first) || (!first.startsWith("-") && !isCommand(first) && isSessionName(first)));
  const session = namesSession ? words.shift() : undefined;
  Object.assign(flags, takeFlags(words));

  const [word, ...rest] = words;
  const isVerb = word === undefined || word.startsWith("-") || sessionVerbs.includes(word);
  if (word !== undefined && !word.startsWith("-") && !isCommand(word) && !(session && isVerb)) {
    return { kind: "launch", flags, session, harness: word, args: harnessArguments(word, rest) };
  }
  if (session && !isVerb && !TAKE_A_SESSION.includes(word)) {
    throw new UsageError(`${word} is not about one session`, `Leave ${session} out: omh ${word}`);
  }
  const stray = launchOnlyFlagIn(flags);
  if (stray) {
    throw new UsageError(`${stray} goes with a harness`, "Name one after it, as in: omh --new claude");
  }
  return {
    kind: "command",
    globals: globalsOf(flags),
    session,
    words: session && isVerb ? ["s", ...words] : words,
  };
}
