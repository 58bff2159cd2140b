import { relative } from "node:path";
import { type Command, Option } from "commander";
import { printableLine } from "../../core/text.ts";
import { doubtfulNotes, lintNotes, listNotes, recallNotes } from "../../memory/consult.ts";
import { promote, rememberNote, removeNote } from "../../memory/curate.ts";
import { type Fault, nameOf } from "../../memory/store/notebook.ts";
import type { LayerName } from "../../memory/store/places.ts";
import { faultLines } from "../../memory/store/recall-text.ts";
import { IF_EXISTS, type RememberOptions, type Surprise } from "../../memory/store/remember.ts";
import { doubtLines, findingLines, noteFacts, noteTable, recalledText } from "../../ui/notes.ts";
import { collect, type DefineCommand, explain } from "../command.ts";
import type { Cli } from "../context.ts";

function warnOf(cli: Cli, faults: Fault[]): void {
  for (const line of faultLines(faults)) cli.reporter.warn(line);
}

function list(cli: Cli): void {
  const { notes, faults, folders } = listNotes(cli.repo());
  const named = faults.map(({ layer, file, fault }) => ({ layer, file, fault }));
  cli.out.answer({ notes: notes.map(noteFacts), faults: named, folders }, () => noteTable(cli.out, notes));
  warnOf(cli, faults);
}

function addList(command: Command, cli: Cli): void {
  explain(command, "List the notes, newest first", "omh memory ls")
    .alias("list")
    .action(() => list(cli));
}

function addRecall(command: Command, cli: Cli): void {
  explain(command, "Search the notes as an agent does", 'omh memory recall "why do the tests hang?"')
    .argument("<question...>", "a question, or a note's key")
    .option("--also <phrasing>", "the same question in other words", collect)
    .action(async (words: string[], { also = [] }: { also?: string[] }) => {
      const found = await recallNotes(cli.repo(), [words.join(" "), ...also]);
      const notes = found.recalled.map(({ note, ...rest }) => ({
        ...noteFacts(note),
        body: note.body,
        ...rest,
      }));
      cli.out.answer({ notes }, () => recalledText(cli.out, found));
      warnOf(cli, found.faults);
    });
}

type RememberFlags = Surprise &
  Pick<RememberOptions, "ifExists"> & { relatesTo?: string[]; invalidatedBy?: string };

function addRemember(command: Command, cli: Cli): void {
  explain(
    command,
    "Write a local note about something that surprised you",
    'omh memory remember --expected "npm test runs alone" --observed "The tests need Redis." \\',
    '  --evidence "ECONNREFUSED :6379" --answers "why do the tests hang?"',
  )
    .requiredOption("--expected <text>", "what you thought would happen")
    .requiredOption("--observed <text>", "what did; its first sentence names the note")
    .requiredOption("--evidence <text>", "the command and its output, or a file and line")
    .requiredOption("--answers <question>", "a question that the note answers; repeatable", collect)
    .option("--relates-to <key>", "link to another note; repeatable", collect)
    .option("--invalidated-by <what>", "file:<path>, symbol:<name>, image or base")
    .addOption(new Option("--if-exists <what>", "when the key is taken").choices(IF_EXISTS).default("error"))
    .action(({ relatesTo, invalidatedBy, ifExists, ...texts }: RememberFlags) => {
      const { dryRun } = cli;
      const surprise = { ...texts, relates_to: relatesTo, invalidated_by: invalidatedBy };
      const { key, path, written } = rememberNote(cli.repo(), surprise, { ifExists, dryRun });
      cli.out.answer({ key, path, written, dryRun }, () =>
        written ? `${dryRun ? "Would remember" : "Remembered"} ${key}` : `Kept the note ${key} as it is`,
      );
    });
}

function addLint(command: Command, cli: Cli): void {
  explain(command, "Check every note's form, links and key", "omh memory lint").action(() => {
    const { findings, valid } = lintNotes(cli.repo());
    cli.out.answer({ findings }, () => findingLines(cli.out, findings, valid));
    if (findings.some(({ level }) => level === "error")) process.exitCode = 1;
  });
}

function addStale(command: Command, cli: Cli): void {
  explain(
    command,
    "List stale notes; exit 1 if there are any, and 2 if omh cannot tell",
    "omh memory stale",
  ).action(async () => {
    const doubts = await doubtfulNotes(cli.repo());
    cli.out.answer({ notes: doubts }, () => doubtLines(doubts));
    if (doubts.length > 0) process.exitCode = doubts.some(({ state }) => state === "stale") ? 1 : 2;
  });
}

function addPromote(command: Command, cli: Cli): void {
  explain(
    command,
    "Move local notes into .omh/notes, for you to commit",
    "omh memory promote surprise/the-tests-need-redis",
  )
    .argument("<keys...>")
    .action(async (keys: string[]) => {
      const { dryRun } = cli;
      const promoted = await promote(cli.repo(), keys, dryRun);
      cli.out.answer({ promoted, dryRun }, () => [
        ...promoted.map(({ key, path }) =>
          printableLine(`${dryRun ? "Would promote" : "Promoted"} ${key} to ${relative(".", path)}`),
        ),
        ...(dryRun ? [] : ["Every agent on the team will read what you commit, so read it first."]),
      ]);
    });
}

function addRemove(command: Command, cli: Cli): void {
  explain(
    command,
    "Remove one note, and none that it links to",
    "omh memory rm surprise/the-tests-need-redis",
  )
    .argument("<key>", "a key, or a file as lint names it")
    .addOption(new Option("--layer <layer>", "when both layers have the key").choices(["team", "local"]))
    .action((key: string, { layer }: { layer?: LayerName }) => {
      const { dryRun } = cli;
      const removal = removeNote(cli.repo(), key, layer, dryRun);
      cli.out.answer({ ...removal, dryRun }, () =>
        printableLine(`${dryRun ? "Would remove" : "Removed"} ${nameOf(removal)}`),
      );
      if (removal.linkedFrom.length > 0)
        cli.reporter.warn(`still linked from ${removal.linkedFrom.join(", ")}`);
    });
}

const memory: DefineCommand = (command, cli) => {
  explain(
    command,
    "List, search and curate the notes that outlive sessions",
    "omh memory",
    'omh memory recall "why do the tests hang?"',
    "omh memory promote surprise/the-tests-need-redis",
  ).action(() => list(cli));
  const verbs = {
    ls: addList,
    recall: addRecall,
    remember: addRemember,
    lint: addLint,
    stale: addStale,
    promote: addPromote,
    rm: addRemove,
  };
  for (const [name, add] of Object.entries(verbs)) add(command.command(name), cli);
};

export default memory;
