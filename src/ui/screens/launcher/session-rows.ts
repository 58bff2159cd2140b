import { basename } from "node:path";
import { dollars } from "../../../core/money.ts";
import { plural } from "../../../core/text.ts";
import type { Agent } from "../../../overview/agent.ts";
import type { Entry } from "../../../overview/entry.ts";
import type { Style } from "../../output.ts";
import { changedLines, dim, fit, type Line, plainText, styled, widthOf } from "../../spans.ts";
import { ago, compact } from "../../words.ts";

const WIDE = 120;
const SHORTEST_NAME = 12;
const LONGEST_MESSAGE = 200;

/** Yellow and white are left out: they cannot be read on a light background. */
const STATES: Record<Agent["state"], { short: string; long?: string; style?: Style }> = {
  starting: { short: "working", style: "cyan" },
  working: { short: "working", style: "cyan" },
  asking: { short: "asking", long: "asking you", style: ["bold", "magenta"] },
  waiting: { short: "waiting", long: "waiting for you", style: ["bold", "magenta"] },
  running: { short: "running" },
  idle: { short: "idle" },
  stopped: { short: "stopped", style: "dim" },
  unknown: { short: "up?", style: "red" },
};

interface Column {
  heading: string;
  cells: Line[];
  align?: "right";
}

const count = (value: number | undefined): Line => [value === 0 ? dim("0") : `${value ?? "?"}`];

function stateCell({ agent, fault }: Entry, isWide: boolean): Line {
  if (!agent) return fault ? [styled("red", "?")] : [];
  const { short, long = short, style } = STATES[agent.state];
  return [styled(style, isWide ? long : short)];
}

function linesCell({ work, lines }: Entry): Line {
  if (!lines) return work ? [styled("red", "?")] : [];
  return work?.changedFiles.length === 0 ? [dim("-")] : changedLines(lines, compact);
}

function notesCell({ blocked, overlaps, checks, work }: Entry, isWide: boolean): Line {
  const others = overlaps.map((overlap) => overlap.with);
  const named = others.length > 2 ? `${others[0]}+${others.length - 1}` : others.join(",");
  const files = new Set(overlaps.flatMap((overlap) => overlap.files)).size;
  const conflicts = work?.conflicts.length ?? 0;
  const notes = [
    conflicts > 0 && styled("red", isWide ? plural(conflicts, "conflict") : "!conflict"),
    blocked.length > 0 && styled("red", isWide ? `${plural(blocked.length, "host")} blocked` : "!net"),
    checks?.passed === false && styled("red", isWide ? "checks failed" : "!checks"),
    files > 0 && (isWide ? `shares ${plural(files, "file")} with ${named}` : `=${named}`),
  ];
  return notes
    .filter((note) => note !== false)
    .flatMap((note, at) => (at > 0 ? [isWide ? ", " : " ", note] : [note]));
}

function columnsOf(entries: Entry[], isWide: boolean, allCheckouts: boolean): Column[] {
  const column = (heading: string, cell: (entry: Entry) => Line, align?: "right"): Column => ({
    ...{ heading, cells: entries.map(cell) },
    ...(align && { align }),
  });
  const known = (value: (work: NonNullable<Entry["work"]>) => number | undefined) => (entry: Entry) =>
    entry.work ? count(entry.work.state === "unknown" ? undefined : value(entry.work)) : [];
  return [
    column("SESSION", ({ session, name }) => [
      dim(allCheckouts ? `${plainText(fit([basename(session.repo.root)], isWide ? 20 : 8)).trimEnd()}/` : ""),
      styled("bold", session.id),
      name ? ` ${name}` : "",
    ]),
    column("HARNESS", ({ harness }) => [harness ?? "?"]),
    column("STATE", (entry) => stateCell(entry, isWide)),
    column("AGO", ({ activeAt }) => [activeAt ? ago(activeAt) : ""], "right"),
    column("LINES", linesCell),
    column(
      isWide ? "TO KEEP" : "KEEP",
      known(({ pending }) => pending),
      "right",
    ),
    column(
      "BEHIND",
      known(({ behind }) => behind),
      "right",
    ),
    column(
      "COST",
      ({ usage }) => (usage ? [styled(usage.cost === null ? "dim" : undefined, dollars(usage.cost))] : []),
      "right",
    ),
    column("NOTES", (entry) => notesCell(entry, isWide)),
    ...(isWide
      ? [
          column("LAST MESSAGE", ({ usage }) => [
            dim(usage?.message?.slice(0, LONGEST_MESSAGE).replace(/[ \n]+/g, " ") ?? ""),
          ]),
        ]
      : []),
  ];
}

/** A heading, then a line for each entry. On a narrow screen, long names give way to the other columns. */
export function sessionRows(entries: Entry[], width: number, allCheckouts: boolean): Line[] {
  const isWide = width >= WIDE;
  const gap = isWide ? "  " : " ";
  const columns = columnsOf(entries, isWide, allCheckouts);
  const widths = columns.map(({ heading, cells }) => Math.max(heading.length, ...cells.map(widthOf)));
  const others = widths.slice(1, isWide ? -1 : undefined).reduce((sum, each) => sum + each + gap.length, 0);
  widths[0] = Math.min(widths[0] ?? 0, Math.max(SHORTEST_NAME, width - 2 - others));
  const lineOf = (cell: (column: Column) => Line): Line =>
    columns.flatMap((column, at) =>
      at === columns.length - 1 ? cell(column) : [...fit(cell(column), widths[at] ?? 0, column.align), gap],
    );
  return [
    lineOf(({ heading }) => [dim(heading)]),
    ...entries.map((_, row) => lineOf(({ cells }) => cells[row] ?? [])),
  ];
}
