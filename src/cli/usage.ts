import { Command, type ErrorOptions } from "commander";
import { UsageError } from "../core/errors.ts";
import { isSessionId } from "../core/session.ts";
import { didYouMean } from "../profile/suggest.ts";
import { isHarness } from "../session/harnesses.ts";

const wordsOf = (command: Command): string =>
  command.parent ? `${wordsOf(command.parent)} ${command.name()}` : command.name();

/** People write `omh s down s02` and `omh s claude`, as other tools have it. */
function reordered(command: Command): string | undefined {
  const isVerb = command.parent?.name() === "s";
  if (!isVerb && command.name() !== "s") return undefined;
  const words = [...(isVerb ? [command.name()] : []), ...command.args];
  const id = words.find(isSessionId);
  if (id) return `Put the session first: ${["omh", id, ...words.filter((word) => word !== id)].join(" ")}`;
  return isHarness(words[0] ?? "") ? `For the session used last: omh ${words.join(" ")}` : undefined;
}

function usageError(command: Command, message: string, code: string | undefined): UsageError {
  const [name, [word = ""]] = [wordsOf(command), command.args];
  const verbs = command.commands.map((verb) => verb.name());
  const isExtra = code === "commander.unknownCommand" || code === "commander.excessArguments";
  const hint = isExtra ? reordered(command) : undefined;
  if (isExtra && verbs.length > 0 && command.registeredArguments.length === 0) {
    return new UsageError(
      `${word} is not a command of ${name}`,
      hint ?? `${didYouMean(word, verbs)}Its commands are ${verbs.join(", ")}.`,
    );
  }
  const [fault = "", ...guess] = message.replace(/^error: /, "").split("\n");
  const usage = [`Usage: ${name} ${command.usage()}`, `For examples: ${name} --help`];
  return new UsageError(fault, hint ?? [...guess.map((line) => line.slice(1, -1)), ...usage].join("\n"));
}

/** A command whose refusals are errors like any other of omh's, with what to type instead. */
export class OmhCommand extends Command {
  override createCommand(name?: string): Command {
    return new OmhCommand(name);
  }

  override error(message: string, options?: ErrorOptions): never {
    throw usageError(this, message, options?.code);
  }
}
