import type { Repo } from "../core/session.ts";
import { presentIn } from "./launch/stage.ts";
import { pathOf } from "./store/files.ts";
import { type Finding, lint } from "./store/lint.ts";
import { type Fault, Notebook, type NoteLocation, type StoredNote } from "./store/notebook.ts";
import { type LayerName, layersOf } from "./store/places.ts";
import { Recaller, type Recollection } from "./store/recall.ts";
import { type Freshness, freshnessOf } from "./store/trigger.ts";

/** What a person asks of a checkout's notes. Nothing here writes. */

export const openNotebook = (repo: Repo): Notebook => new Notebook(layersOf(repo)).refresh();

/** The newest first. */
export function listNotes(repo: Repo): {
  notes: StoredNote[];
  faults: Fault[];
  folders: Record<LayerName, string>;
} {
  const { notes, faults, layers } = openNotebook(repo);
  notes.sort((one, other) => other.recorded.localeCompare(one.recorded) || one.key.localeCompare(other.key));
  return { notes, faults, folders: { team: pathOf(layers.team, ""), local: pathOf(layers.local, "") } };
}

export function recallNotes(repo: Repo, phrasings: string[]): Promise<Recollection> {
  return new Recaller(layersOf(repo)).recall(phrasings, presentIn(repo));
}

export function lintNotes(repo: Repo): { findings: Finding[]; valid: number } {
  const notebook = openNotebook(repo);
  return { findings: lint(notebook), valid: notebook.notes.length };
}

export type Doubt = NoteLocation & { key?: string } & Exclude<Freshness, { state: "fresh" }>;

/** The notes that are stale, and the files of which omh cannot tell. */
export async function doubtfulNotes(repo: Repo): Promise<Doubt[]> {
  const [{ notes, faults }, present] = [openNotebook(repo), presentIn(repo)];
  const doubts: Doubt[] = [];
  for (const { layer, file, key, trigger } of notes) {
    const freshness = await freshnessOf(trigger, present);
    if (freshness.state !== "fresh") doubts.push({ layer, file, key, ...freshness });
  }
  return [
    ...doubts,
    ...faults.map(({ layer, file, fault }): Doubt => ({ layer, file, state: "unknown", reason: fault })),
  ];
}
