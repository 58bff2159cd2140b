import type { Command } from "commander";
import type { Cli } from "./context.ts";

/** The default export of each file in commands/ and sessions/. `command` already has the file's name. */
export type DefineCommand = (command: Command, cli: Cli) => void;

/** For an option that may be repeated. */
export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** Gives a command its one-line summary and the examples that its help ends with. */
export function explain(command: Command, summary: string, ...lines: string[]): Command {
  return command
    .description(summary)
    .addHelpText("after", `\nExamples:\n${lines.map((line) => `  ${line}`).join("\n")}`);
}
