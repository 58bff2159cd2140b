import { plural, printable, printableLine } from "../core/text.ts";
import type { Doubt } from "../memory/consult.ts";
import type { Finding } from "../memory/store/lint.ts";
import { linksOf } from "../memory/store/note.ts";
import { nameOf, type StoredNote } from "../memory/store/notebook.ts";
import type { Recollection } from "../memory/store/recall.ts";
import { captionOf, nothingFound } from "../memory/store/recall-text.ts";
import type { Output } from "./output.ts";
import { headed } from "./table.ts";

/** A note under `--json`, without its text. */
export function noteFacts(note: StoredNote) {
  const { key, layer, file, type, source, recorded, invalidated_by } = note;
  return { key, layer, file, type, source, recorded, invalidated_by, links: linksOf(note) };
}

export function noteTable(out: Output, notes: StoredNote[]): string[] {
  if (notes.length === 0)
    return ["No notes yet. Agents write them as they work, and so can you: omh memory remember --help"];
  const rows = notes.map(({ layer, recorded, type, key }) => [layer, recorded, type, printableLine(key)]);
  return headed(out, ["LAYER", "RECORDED", "TYPE", "KEY"], rows);
}

export function recalledText(out: Output, { recalled, searched }: Recollection): string {
  const shown = recalled.map((one) => {
    const caption = out.paint(one.freshness.state === "fresh" ? "bold" : ["bold", "yellow"], captionOf(one));
    const body = printable(one.note.body).replace(/\n{2,}/g, "\n");
    return `${caption}\n${body.replace(/^/gm, "  ")}`;
  });
  return shown.join("\n\n") || nothingFound(searched);
}

export function findingLines(out: Output, findings: Finding[], valid: number): string[] {
  const errors = findings.filter(({ level }) => level === "error").length;
  const lines = findings.map((one) => {
    const level = out.paint(one.level === "error" ? "red" : "yellow", one.level.padEnd(7));
    return `${level} ${printableLine(`${nameOf(one)}: ${one.message}`)}`;
  });
  const counts = [
    plural(valid, "valid note"),
    plural(errors, "error"),
    plural(lines.length - errors, "warning"),
  ];
  return [...lines, counts.join(", ")];
}

export function doubtLines(doubts: Doubt[]): string[] {
  const lines = doubts.map((one) => printableLine(`${one.state.padEnd(7)} ${nameOf(one)}: ${one.reason}`));
  return lines.length > 0 ? lines : ["No note is stale."];
}
