import { commands, sessionVerbs } from "omh:commands";
import { Command, CommanderError, Option } from "commander";
import { UsageError } from "../core/errors.ts";
import { readText } from "../core/files.ts";
import { shipped } from "../core/paths.ts";
import { SHELL } from "../core/session.ts";
import { adapterNames } from "../harness/names.ts";
import { didYouMean } from "../profile/suggest.ts";
import { Cli } from "./context.ts";
import { COLOR_CHOICES, FLAGS } from "./flags.ts";
import type { Invocation } from "./invocation.ts";

const LAUNCH_HELP = `
With no command, on a terminal, omh opens the launcher: a live list of your sessions.

Start or rejoin an agent:
  omh [flags] [session] <harness> [its arguments]
  omh [flags] [session] shell [bash arguments]

${FLAGS.filter((flag) => !flag.global)
  .map(
    ({ short, long, value, help }) =>
      `  ${[short && `${short},`, long, value].filter(Boolean).join(" ").padEnd(22)}${help}`,
  )
  .join("\n")}

Examples:
  omh claude
  omh --new codex
  omh --new --detach --name fix-login claude "Fix the login test"
  omh s02 commit --keep`;

/** Loads only the command that `word` names, or all of them, for help and suggestions. */
async function addCommands(
  parent: Command,
  loaders: typeof commands,
  cli: Cli,
  word?: string,
): Promise<void> {
  const wanted = Object.entries(loaders).filter(
    ([name]) => name === word || !Object.hasOwn(loaders, word ?? ""),
  );
  for (const [name, load] of wanted) (await load()).default(parent.command(name), cli);
}

export async function buildProgram(cli: Cli, words: string[] = []): Promise<Command> {
  const program = new Command("omh")
    .description("Run a coding agent in a container, on its own git worktree, and harvest its commits.")
    .version(JSON.parse(readText(shipped("package.json")) ?? "{}").version)
    .addHelpText("after", LAUNCH_HELP)
    .configureOutput({ outputError: (text, write) => write(text.replace(/^error:/, "omh:")) })
    .showHelpAfterError("  See the usage: add --help")
    .exitOverride();
  for (const { key, long, value, help } of FLAGS.filter((flag) => flag.global)) {
    const option = new Option(value ? `${long} ${value}` : long, help);
    program.addOption(key === "color" ? option.choices(COLOR_CHOICES) : option);
  }
  program.hook("preAction", () => void Object.assign(cli.globals, program.opts()));
  await addCommands(program, commands, cli, words[0]);
  const sessions = program.commands.find((command) => command.name() === "s");
  if (sessions) await addCommands(sessions, sessionVerbs, cli, words[0] === "s" ? words[1] : undefined);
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

/** For a first word that is no command, session or harness. */
export function refuseUnknown(word: string): never {
  const harnesses = [...adapterNames(), SHELL];
  const guess = Object.hasOwn(sessionVerbs, word)
    ? `Did you mean omh s ${word}? `
    : didYouMean(word, [...Object.keys(commands), "sessions", ...harnesses]) ||
      didYouMean(word, Object.keys(sessionVerbs)).replace("mean ", "mean omh s ");
  throw new UsageError(
    `there is no harness called ${word}, nor a command or a session`,
    `${guess}The harnesses are ${adapterNames().join(", ")}.\nFor the commands: omh --help`,
  );
}

export async function runCommand({
  globals,
  session,
  words: typed,
}: Invocation & { kind: "command" }): Promise<void> {
  const words = spelledOut(typed);
  const cli = new Cli(globals, session);
  const hasScreen = process.stdin.isTTY && process.stdout.isTTY && process.env.TERM !== "dumb";
  if (words.length === 0 && hasScreen && !globals.json)
    return (await import("./launcher.ts")).runLauncher(cli);
  const program = await buildProgram(cli, words);
  if (words.length === 0) return program.outputHelp();
  try {
    await program.parseAsync(words, { from: "user" });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  }
}
