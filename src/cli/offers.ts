import type { Argument, Command } from "commander";
import { editorNames } from "../access/ssh/editors.ts";
import { accountNames } from "../accounts/store.ts";
import { context } from "../core/context.ts";
import { ignored } from "../core/debug.ts";
import { isOmhError } from "../core/errors.ts";
import { SHELL } from "../core/session.ts";
import { findRepo } from "../git/repo.ts";
import { adapterNames } from "../harness/names.ts";
import { sessionsOf } from "../home/sessions.ts";
import { readRecord } from "../session/records.ts";
import { COLOR_CHOICES, FLAGS } from "./flags.ts";

function sessionWords(): string[] {
  try {
    return sessionsOf(findRepo(context().cwd)).flatMap((session) =>
      [session.id, readRecord(session)?.name ?? []].flat(),
    );
  } catch (error) {
    if (!isOmhError(error)) throw error;
    ignored(error);
    return [];
  }
}

const allAccounts = () => adapterNames().flatMap(accountNames);

/** By the name of an argument or an option. */
const VALUES: Record<string, (typed: string) => readonly string[]> = {
  harness: adapterNames,
  harnesses: (typed) => adapterNames().map((name) => typed.slice(0, typed.lastIndexOf(",") + 1) + name),
  session: sessionWords,
  editor: editorNames,
  account: allAccounts,
  color: () => COLOR_CHOICES,
};

const valuesOf = (wanted: Pick<Argument, "name" | "argChoices"> | undefined, typed: string) =>
  wanted?.argChoices ?? VALUES[wanted?.name() ?? ""]?.(typed) ?? [];

const visibleIn = (command: Command) => command.createHelp().visibleCommands(command);
const childOf = (command: Command, word: string | undefined) =>
  command.commands.find((child) => child.name() === word || child.aliases().includes(word ?? ""));

function inCommand(command: Command, before: string[], typed: string, given = 0): readonly string[] {
  const [word, ...rest] = before;
  if (word === undefined && typed.startsWith("-")) {
    const help = command.createHelp();
    const options = [...help.visibleOptions(command), ...(childOf(command, "ls")?.options ?? [])];
    return [...options, ...FLAGS.filter((flag) => flag.global)].flatMap(({ long }) => long ?? []);
  }
  if (word === undefined) {
    const children = given === 0 ? visibleIn(command).map((child) => child.name()) : [];
    return [...children, ...valuesOf(command.registeredArguments[given], typed)];
  }
  const child = given === 0 && childOf(command, word);
  if (child) return inCommand(child, rest, typed);
  if (word === "--color")
    return rest.length === 0 ? COLOR_CHOICES : inCommand(command, rest.slice(1), typed, given);
  const option = command.options.find(({ long, short }) => word === long || word === short);
  if (!option?.required) return inCommand(command, rest, typed, word.startsWith("-") ? given : given + 1);
  return rest.length === 0 ? valuesOf(option, typed) : inCommand(command, rest.slice(1), typed, given);
}

/** Before a command or a harness: omh's own flags, and a session. */
function atStart(program: Command, before: string[], typed: string, seen: Set<string>): readonly string[] {
  const [word, ...rest] = before;
  const verbs = childOf(program, "s");
  const parent = seen.has("session") && verbs ? verbs : program;
  if (word === undefined) {
    if (typed.startsWith("-")) return [...FLAGS.map(({ long }) => long), "--help", "--version"];
    const commands = seen.has("launch") ? [] : visibleIn(parent).map((command) => command.name());
    return [...commands, ...adapterNames(), SHELL, ...(seen.has("session") ? [] : sessionWords())];
  }
  const flag = FLAGS.find(({ long, short }) => word === long || word === short);
  if (flag?.value && rest.length === 0) return VALUES[flag.key]?.(typed) ?? [];
  if (flag)
    return atStart(program, rest.slice(flag.value ? 1 : 0), typed, flag.global ? seen : seen.add("launch"));
  const command = childOf(parent, word) ?? childOf(program, word);
  if (command) return inCommand(command, rest, typed);
  return sessionWords().includes(word) ? atStart(program, rest, typed, seen.add("session")) : [];
}

/** What the last of `words` could become. */
export function offersFor(program: Command, words: string[]): string[] {
  const typed = words.at(-1) ?? "";
  const offers = atStart(program, words.slice(0, -1), typed, new Set());
  return [...new Set(offers)].filter((offer) => offer.startsWith(typed)).sort();
}
