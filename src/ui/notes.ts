import { printableLine } from "../core/text.ts";
import { linksOf } from "../memory/note.ts";
import type { StoredNote } from "../memory/notebook.ts";
import type { Output } from "./output.ts";
import { headed } from "./table.ts";

/** A note under `--json`, without its text. */
export function noteFacts(note: StoredNote) {
  const { key, layer, file, type, source, recorded, invalidated_by } = note;
  return { key, layer, file, type, source, recorded, invalidated_by, links: linksOf(note) };
}

export function noteTable(out: Output, notes: StoredNote[]): string[] {
  const rows = notes.map(({ layer, recorded, type, key }) => [layer, recorded, type, printableLine(key)]);
  return headed(out, ["LAYER", "RECORDED", "TYPE", "KEY"], rows);
}
