import { basename } from "node:path";
import { plural, printableLine, some } from "../core/text.ts";
import { needsUser } from "../overview/agent.ts";
import type { Listed, Listing } from "../overview/listing.ts";
import type { Work } from "../work/state.ts";
import type { Output } from "./output.ts";
import { aligned, draw, type Span, styled } from "./spans.ts";
import { unkept } from "./words.ts";

const HEADINGS = ["SESSION", "HARNESS", "STATE", "WORK", "BEHIND", "AGENT"];

const STATES: Record<Listed["state"], Span> = {
  up: { text: "up", style: "green" },
  stopped: { text: "stopped", style: "gray" },
  unknown: { text: "up?", style: "red" },
};

function workCell(work: Work): Span {
  if (work.state === "unknown") return { text: "unknown", style: "red" };
  return unkept(work)
    ? { text: unkept(work), style: work.conflicts.length > 0 ? "red" : "yellow" }
    : { text: work.state };
}

function cellsOf({ id, name, harness, state, work, agent }: Listed): Span[] {
  return [
    { text: name ? `${id} ${name}` : id, style: "cyan" },
    { text: harness ?? "?" },
    STATES[state],
    workCell(work),
    { text: `${work.behind ?? "?"}` },
    state === "up" ? { text: agent.state, style: needsUser(agent) ? "green" : undefined } : { text: "-" },
  ];
}

/** Why a row says `up?` or `unknown`, each reason once. */
export function doubts(rows: Listed[]): string[] {
  const reasons = rows.flatMap(({ id, reason, work }) => [reason, work.reason && `${id}: ${work.reason}`]);
  return [...new Set(reasons.filter((reason) => reason !== undefined))];
}

const MOST_OVERLAPS = 10;

/** What the table has no room for, each with its next command. */
function notesOn({ sessions, leftovers }: Listing, checkouts: boolean): string[] {
  const where = ({ checkout }: Listed) => (checkouts ? ` in ${basename(checkout)}` : "");
  const shared = sessions.flatMap((row) =>
    row.overlaps
      .filter((overlap) => Number(overlap.with.slice(1)) > Number(row.id.slice(1)))
      .map((overlap) => `${row.id} and ${overlap.with}${where(row)} both change ${some(overlap.files)}`),
  );
  const rest = shared.length - MOST_OVERLAPS;
  return [
    ...sessions
      .filter(({ blocked }) => blocked.length > 0)
      .map(
        (row) =>
          `${row.id}${where(row)} has ${plural(row.blocked.length, "host")} blocked: omh ${row.id} net`,
      ),
    ...sessions
      .filter(({ masked }) => masked.length > 0)
      .map((row) => `${row.id}${where(row)} had ${some(row.masked)} masked before its model saw the text`),
    ...sessions
      .filter(({ work }) => work.conflicts.length > 0)
      .map((row) => `${row.id}${where(row)} has conflicts in ${some(row.work.conflicts)}: omh ${row.id} log`),
    ...sessions
      .filter(({ away }) => away)
      .map((row) => `${row.id}${where(row)} is at work in a Kubernetes pod: omh job watch ${row.away}`),
    ...shared.slice(0, MOST_OVERLAPS),
    ...(rest > 0 ? [`${plural(rest, "more pair")} change the same files. For one session's: omh <id>`] : []),
    ...(leftovers.length > 0
      ? [`Left over, with no record: ${some(leftovers)}. See: omh prune --dry-run`]
      : []),
  ];
}

export function printSessions(
  out: Output,
  listing: Listing,
  { checkouts = false, notes = true }: { checkouts?: boolean | undefined; notes?: boolean },
): void {
  const { sessions } = listing;
  if (out.json) return void out.answer(listing, () => []);
  const cells = [
    [...(checkouts ? ["CHECKOUT"] : []), ...HEADINGS].map((text) => styled("gray", text)),
    ...sessions.map((row) => [...(checkouts ? [basename(row.checkout)] : []), ...cellsOf(row)]),
  ];
  const rows = aligned(
    cells.map((row) => row.map((cell) => [cell])),
    out.width,
  );
  if (sessions.length === 0) out.line("No sessions yet. Start one: omh claude");
  else out.line(rows.map((row) => draw(row, out.color)).join("\n"));
  const lines = notes ? notesOn(listing, checkouts) : [];
  if (lines.length > 0) out.line(["", ...lines.map(printableLine)].join("\n"));
}
