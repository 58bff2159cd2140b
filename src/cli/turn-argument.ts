import { context } from "../core/context.ts";
import { UsageError } from "../core/errors.ts";

/** Shells turn an unquoted `~0` into the current folder before omh sees it. */
export const isTurnWord = (word: string): boolean =>
  word.startsWith("~") || word === (context().env.PWD ?? context().cwd);

export function parseTurn(word: string): number {
  const number = /^~?(\d+)$/.exec(word)?.[1] ?? (isTurnWord(word) && !word.startsWith("~") ? "0" : undefined);
  if (number) return Number(number);
  throw new UsageError(`${word} is not a snapshot, such as ~1`, "See them: omh s log --turns");
}
