import { OmhError } from "../../core/errors.ts";
import { HEADING, linksOf } from "./note.ts";
import { type Fault, Notebook, nameOf, type StoredNote } from "./notebook.ts";
import type { Layers } from "./places.ts";
import { Ranking } from "./rank.ts";
import { type Freshness, freshnessOf, type Present } from "./trigger.ts";

const SHOWN = { matches: 5, linked: 5 };
const ASKED = { phrasings: 8, letters: 1000 };

export interface Recalled {
  note: StoredNote;
  freshness: Freshness;
  /** The key of the match that brought it along, unless it is a match itself. */
  via: string | undefined;
}

export interface Recollection {
  recalled: Recalled[];
  /** How many notes were searched. */
  searched: number;
  faults: Fault[];
}

export class Recaller {
  private readonly ranking = new Ranking();
  private readonly byName = new Map<string, StoredNote>();
  /** For a key, the notes that have it and those that link to it. */
  private readonly byKey = new Map<string, Set<StoredNote>>();
  private readonly notebook: Notebook;

  constructor(layers: Layers) {
    this.notebook = new Notebook(layers, {
      added: (note) => {
        this.byName.set(nameOf(note), note);
        // A surprise's key repeats its text. Any other note's is its title.
        const title = note.type === "surprise" ? "" : note.key;
        this.ranking.add(nameOf(note), `${title}\n${note.body.replace(HEADING, "")}`);
        for (const key of [note.key, ...linksOf(note)]) {
          this.byKey.set(key, (this.byKey.get(key) ?? new Set()).add(note));
        }
      },
      removed: (note) => {
        this.byName.delete(nameOf(note));
        this.ranking.remove(nameOf(note));
        for (const key of [note.key, ...linksOf(note)]) this.byKey.get(key)?.delete(note);
      },
    });
  }

  private withKey(key: string): StoredNote[] {
    return [...(this.byKey.get(key) ?? [])].filter((note) => note.key === key);
  }

  /** Each note to show, and the match that brings it. Links count both ways: a correction links to what it corrects. */
  private find(phrasings: string[]): Map<StoredNote, string | undefined> {
    const named = phrasings.flatMap((text) => this.withKey(text.replace(/^\[\[|\]\]$/g, "")));
    const ranked = this.ranking.search(phrasings).flatMap((name) => this.byName.get(name) ?? []);
    const matches = [...new Set([...named, ...ranked])].slice(0, SHOWN.matches);
    const found = new Map<StoredNote, string | undefined>(matches.map((note) => [note, undefined]));
    for (const match of matches) {
      const linked = [
        ...(this.byKey.get(match.key) ?? []),
        ...linksOf(match).flatMap((key) => this.withKey(key)),
      ];
      for (const note of linked) {
        if (!found.has(note) && found.size < matches.length + SHOWN.linked) found.set(note, match.key);
      }
    }
    return found;
  }

  async recall(asked: string[], present: Present): Promise<Recollection> {
    const phrasings = asked.map((text) => text.trim()).filter(Boolean);
    const isTooLong =
      phrasings.length > ASKED.phrasings || phrasings.some(({ length }) => length > ASKED.letters);
    if (phrasings.length === 0 || isTooLong) {
      throw new OmhError("invalid_input", isTooLong ? "the question is too long" : "the question is empty", {
        remedy: `Ask in up to ${ASKED.phrasings} phrasings, each of up to ${ASKED.letters} characters.`,
      });
    }
    this.notebook.refresh();
    let found = this.find(phrasings);
    if ([...found.keys()].filter((note) => this.notebook.examine(note)).length > 0)
      found = this.find(phrasings);
    const recalled = [...found].map(async ([note, via]) => ({
      note,
      via,
      freshness: await freshnessOf(note.trigger, present),
    }));
    return {
      recalled: await Promise.all(recalled),
      searched: this.byName.size,
      faults: this.notebook.faults,
    };
  }
}
