import { isatty } from "node:tty";
import { commands, sessionVerbs } from "omh:commands";
import { type Command, CommanderError, Option } from "commander";
import { context } from "../core/context.ts";
import { UsageError } from "../core/errors.ts";
import { SHELL } from "../core/session.ts";
import { adapterNames } from "../harness/names.ts";
import { omhVersion } from "../profile/shipped-data.ts";
import { didYouMean } from "../profile/suggest.ts";
import { Cli } from "./context.ts";
import { COLOR_CHOICES, FLAGS } from "./flags.ts";
import { explainProgram, inHelpOrder } from "./help.ts";
import type { Invocation } from "./invocation.ts";
import { OmhCommand } from "./usage.ts";

/** Loads only the command that `word` names, or all of them, for help and suggestions. */
async function addCommands(parent: Command, loaders: typeof commands, cli: Cli, word = ""): Promise<void> {
  for (const name of Object.hasOwn(loaders, word) ? [word] : inHelpOrder(Object.keys(loaders))) {
    // ssh runs that one, and nobody else has to.
    (await loaders[name]?.())?.default(parent.command(name, { hidden: name === "ssh-proxy" }), cli);
  }
}

export async function buildProgram(cli: Cli, words: string[] = []): Promise<Command> {
  const program = new OmhCommand("omh").version(omhVersion()).exitOverride();
  for (const { key, long, value, help } of FLAGS.filter((flag) => flag.global)) {
    const option = new Option(value ? `${long} ${value}` : long, help);
    program.addOption(key === "color" ? option.choices(COLOR_CHOICES) : option);
  }
  program.hook("preAction", () => void Object.assign(cli.globals, program.opts()));
  await addCommands(program, commands, cli, words[0]);
  const sessions = program.commands.find((command) => command.name() === "s");
  if (sessions) await addCommands(sessions, sessionVerbs, cli, words[0] === "s" ? words[1] : undefined);
  explainProgram(program.commandsGroup("This machine:").helpCommand(true));
  return program;
}

/** `omh sessions` is `omh s`, and with no verb that is `omh s ls`. */
export function spelledOut(words: string[]): string[] {
  const [first, ...rest] = words;
  if (first !== "s" && first !== "sessions") return words;
  const hasVerb = rest.some(
    (word) => !word.startsWith("-") && !COLOR_CHOICES.some((choice) => choice === word),
  );
  return hasVerb || rest.includes("--help") || rest.includes("-h") ? ["s", ...rest] : ["s", "ls", ...rest];
}

function guessFor(word: string): string {
  if (/^s\d$/.test(word)) return `Did you mean s0${word.slice(1)}? `;
  if (Object.hasOwn(sessionVerbs, word)) return `Did you mean omh s ${word}? `;
  return (
    didYouMean(word, [
      ...Object.keys(commands),
      "sessions",
      ...adapterNames(),
      SHELL,
      "--new",
      "--version",
    ]) || didYouMean(word, Object.keys(sessionVerbs)).replace("mean ", "mean omh s ")
  );
}

/** For a first word that is no command, session or harness. */
export function refuseUnknown(word: string): never {
  throw new UsageError(
    `there is no harness called ${word}, nor a command or a session`,
    `${guessFor(word)}The harnesses are ${adapterNames().join(", ")}.\nFor the commands: omh --help`,
  );
}

export async function runCommand({
  globals,
  session,
  words: typed,
}: Invocation & { kind: "command" }): Promise<void> {
  const words = spelledOut(typed);
  const cli = new Cli(globals, session);
  const hasScreen = isatty(0) && isatty(1) && context().env.TERM !== "dumb";
  if (words.length === 0 && hasScreen && !globals.json)
    return (await import("./launcher.ts")).runLauncher(cli);
  const program = await buildProgram(cli, words);
  if (words.length === 0) return program.outputHelp();
  try {
    await program.parseAsync(words, { from: "user" });
  } catch (error) {
    // Commander has printed help or the version.
    if (!(error instanceof CommanderError)) throw error;
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  }
}
