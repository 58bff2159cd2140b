import { plural, printable, printableLine } from "../core/text.ts";
import { short } from "../git/refs.ts";
import type { PushedWithPull } from "../pulls/outbox/open.ts";
import type { Harvest } from "../work/commit.ts";
import type { Log, TurnEntry } from "../work/log.ts";
import type { Removed } from "../work/remove.ts";
import type { Synced } from "../work/sync.ts";
import type { Undoing } from "../work/undo.ts";
import type { Output, Style } from "./output.ts";
import { table } from "./table.ts";

const MOST_LISTED = 30;

function indented(items: string[]): string[] {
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

export function syncLines(
  { id, outcome, files, conflicts, ...synced }: Synced,
  dryRun: boolean,
  rebase = false,
): string[] {
  const base = printableLine(synced.base);
  const changing = `changing ${plural(files, "file")}`;
  const ways = `Have the agent resolve them: omh ${id} resume\nOr go back: omh ${id} sync --abort`;
  if (outcome === "up to date") return [`${id} already has ${base}.`];
  if (outcome === "unresolved") return [`${id} is still resolving ${base}.`, ways];
  if (outcome === "aborted") return [`${dryRun ? "Would take" : "Took"} ${id} back to ${base}, ${changing}.`];
  const [merge, replay] = dryRun
    ? ["Would merge", "Would rebase"]
    : outcome === "conflicts"
      ? ["Merging", "Rebasing"]
      : ["Merged", "Rebased"];
  const done = rebase ? `${replay} ${id} onto ${base}` : `${merge} ${base} into ${id}`;
  if (outcome !== "conflicts") return [`${done}, ${changing}.`];
  return [
    `${done}${dryRun ? "," : " has stopped,"} with conflicts in:`,
    ...indented(conflicts.map(printableLine)),
    ...(dryRun ? [] : [ways]),
  ];
}

export function undoLines(out: Output, { id, to, files }: Undoing, dryRun: boolean): string[] {
  if (files.length === 0) return [`The files are already as they were at ${to}.`];
  return [
    `${dryRun ? "Would put" : "Put"} ${plural(files.length, "file")} back to ${to}:`,
    ...indented(files.map(printableLine)),
    ...(dryRun ? [] : [out.paint("dim", `To undo this: omh ${id} undo`)]),
  ];
}

export function pushLines(
  branch: string,
  { remote, name, commit, pull }: PushedWithPull,
  dryRun: boolean,
): string[] {
  const where = printableLine(`${remote}/${name}`);
  const pushed = `${dryRun ? "Would push" : "Pushed"} ${branch} (${short(commit)}) to ${where}.`;
  if (!pull) return [pushed];
  return [
    pushed,
    `${pull.created ? "Opened" : "Updated"} pull request ${pull.number}: ${printableLine(pull.url)}`,
  ];
}

export function removalLines({ id, branch, branchKept, discarded }: Removed, dryRun: boolean): string[] {
  return [
    `${dryRun ? "Would remove" : "Removed"} ${id}${branchKept ? "" : ` and its branch ${branch}`}.`,
    ...discarded.map((loss) => `  ${dryRun ? "would discard" : "discarded"} ${loss}`),
    ...(branchKept ? [`The branch ${branch} stays, because ${printableLine(branchKept)}.`] : []),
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
