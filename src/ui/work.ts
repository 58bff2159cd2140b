import { plural, printable, printableLine } from "../core/text.ts";
import { short } from "../git/refs.ts";
import type { Harvest } from "../work/commit.ts";
import type { Log, TurnEntry } from "../work/log.ts";
import type { Output, Style } from "./output.ts";
import { table } from "./table.ts";

const MOST_LISTED = 30;

export function indented(items: string[]): string[] {
  const rest = items.length > MOST_LISTED ? [`and ${items.length - MOST_LISTED} more`] : [];
  return [...items.slice(0, MOST_LISTED), ...rest].map((item) => `  ${item}`);
}

export function logLines(out: Output, log: Log): string[] {
  const { id, branch, base, commits, pending, uncommitted, replaces, obstacle } = log;
  const rows = table(
    commits.map(({ number, commit, subject, files, landedAs }) => [
      `${number}`.padStart(3),
      out.paint("yellow", short(commit)),
      printableLine(subject),
      out.paint("dim", plural(files, "file")),
      landedAs ? out.paint("green", "landed") : "",
    ]),
  );
  const left = [
    pending > 0 && `${plural(pending, "commit")} to keep`,
    uncommitted > 0 && plural(uncommitted, "uncommitted file"),
    replaces > 0 && `${plural(replaces, "commit")} of ${branch} to replace`,
  ].filter(Boolean);
  const nothing = commits.length > 0 ? `All of it is on ${branch}.` : "No commits yet.";
  const next = obstacle
    ? [
        `${left.length > 0 ? `${left.join(", ")}, but ` : "Nothing can land: "}${printableLine(obstacle.message)}.`,
        printable(obstacle.remedy ?? ""),
      ]
    : [left.length > 0 ? `${left.join(", ")}: omh ${id} commit --keep` : nothing];
  return [`${out.paint("bold", id)} from ${printableLine(base)}`, ...rows, ...next];
}

export function turnLines(out: Output, id: string, turns: TurnEntry[]): string[] {
  if (turns.length === 0) return ["No snapshots yet. One is taken when a turn that changed files ends."];
  const rows = turns.map(({ back, commit, subject, date, files }) => [
    `~${back}`,
    out.paint("yellow", short(commit)),
    new Date(date).toLocaleString("sv"),
    printableLine(subject),
    out.paint("dim", plural(files, "file")),
  ]);
  return [
    ...table([...rows, [`~${turns.length}`, "", "", "The start"]]),
    `Go back to one: omh ${id} undo <n>`,
  ];
}

export function harvestLines(
  out: Output,
  { id, branch, commits, pending, moved, replaced }: Harvest,
  dryRun: boolean,
): string[] {
  const replacing = replaced
    ? [
        `${dryRun ? "Would replace" : "Replaced"} ${plural(replaced.commits, "commit")} of ${branch} that the sandbox no longer has.`,
        `The old tip, ${short(replaced.tip)}, ${dryRun ? "would be" : "is"} kept as ${replaced.ref}.`,
      ]
    : [];
  if (!moved) return [`Nothing new to land on ${branch}.`];
  if (commits.length === 0)
    return [`${dryRun ? "Would move" : "Moved"} ${branch} to where the sandbox is.`, ...replacing];
  const listed = commits.map(
    ({ commit, subject }) =>
      `${commit ? `${out.paint("yellow", short(commit))} ` : ""}${printableLine(subject)}`,
  );
  const next =
    pending > 0
      ? `${plural(pending, "commit")} still pending: omh ${id} log`
      : `Next: omh ${id} merge, or omh ${id} push <name>`;
  return [
    `${dryRun ? "Would land" : "Landed"} ${plural(commits.length, "commit")} on ${branch}:`,
    ...indented(listed),
    ...replacing,
    ...(dryRun ? [] : [out.paint("dim", next)]),
  ];
}

const LINE_STYLES: Record<string, Style> = { "+": "green", "-": "red", "@": "cyan" };

/** Git's colours, put on by omh so that no escape sequence of the agent's gets through with them. */
export async function* diffLines(
  out: Output,
  lines: AsyncIterable<string>,
  isPatch: boolean,
): AsyncIterable<string> {
  let isHeader = false;
  for await (const whole of lines) {
    // A file's CRLF is no danger in a pipe, where the patch should still apply.
    const line = whole.replace(/\r$/, "");
    const end = out.isTerminal ? "" : whole.slice(line.length);
    isHeader = line.startsWith("diff --git ") || (isHeader && !line.startsWith("@@"));
    const style = isHeader ? "bold" : LINE_STYLES[line[0] ?? ""];
    const [, name, added, removed] = (!isPatch && /^(.*\| +\d+ )(\+*)(-*)$/.exec(line)) || [];
    if (name) yield `${printable(name)}${out.paint("green", added ?? "")}${out.paint("red", removed ?? "")}`;
    else yield `${isPatch && style ? out.paint(style, line) : printable(line)}${end}`;
  }
}
