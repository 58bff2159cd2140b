import { linksOf } from "./note.ts";
import { type Notebook, type NoteLocation, nameOf, type StoredNote } from "./notebook.ts";

export interface Finding extends NoteLocation {
  level: "error" | "warning";
  message: string;
}

function notesByKey(notes: StoredNote[]): Map<string, StoredNote[]> {
  const byKey = new Map<string, StoredNote[]>();
  for (const note of notes) {
    if (!byKey.has(note.key)) byKey.set(note.key, []);
    byKey.get(note.key)?.push(note);
  }
  return byKey;
}

export function lint({ notes, faults }: Notebook): Finding[] {
  const byKey = notesByKey(notes);
  const linkedTo = new Set(notes.flatMap((note) => linksOf(note).filter((key) => key !== note.key)));
  const warningsOf = (note: StoredNote): string[] => {
    const links = linksOf(note);
    const twins =
      byKey
        .get(note.key)
        ?.slice(0, 4)
        .filter((other) => other !== note) ?? [];
    const reaches = (key: string) =>
      byKey.get(key)?.some(({ layer }) => layer === "team" || note.layer === "local");
    // A stub points at a document, which is all that it is for.
    const isOrphan = note.type !== "stub" && links.length === 0 && !linkedTo.has(note.key);
    return [
      ...links
        .filter((key) => !reaches(key))
        .map((key) => `dangling link: [[${key}]] is ${byKey.has(key) ? "only a local note" : "no note"}`),
      ...twins.slice(0, 3).map((twin) => `duplicate key: ${nameOf(twin)} has it too`),
      ...(isOrphan ? ["orphan: it links to no note, and none links to it"] : []),
    ];
  };
  return [
    ...faults.map(({ layer, file, fault }) => ({ level: "error" as const, layer, file, message: fault })),
    ...notes.flatMap((note) =>
      warningsOf(note).map((message) => ({
        level: "warning" as const,
        layer: note.layer,
        file: note.file,
        message,
      })),
    ),
  ];
}
