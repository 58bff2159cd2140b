import type { Repo } from "../../core/session.ts";
import { inHome } from "../../home/layout.ts";

export type LayerName = "team" | "local";

/** A layer's notes are below `root`/`folder`. No link is followed from `root` on. */
export interface Layer {
  name: LayerName;
  root: string;
  folder: string;
}

export type Layers = Record<LayerName, Layer>;

/** Each layer is mounted below it by itself, since some engines drop a mount that is inside another. */
export const GUEST_NOTES = "/omh/notes";
/** The host's whole folder of notes, read-only, for the sake of FACTS_FILE. */
export const GUEST_FACTS = "/omh/facts";
export const FACTS_FILE = "facts.json";

export const notesOf = (repo: Repo): string => inHome.notes(repo.key);

/** The layers as a sandbox has them, where `team` is a copy. */
export function layersIn(notes: string): Layers {
  return {
    team: { name: "team", root: notes, folder: "team" },
    local: { name: "local", root: `${notes}/local`, folder: "" },
  };
}

export function layersOf(repo: Repo): Layers {
  return { ...layersIn(notesOf(repo)), team: { name: "team", root: repo.root, folder: ".omh/notes" } };
}
