import { listFiles, type Reading, readFiles, versionOf } from "./files.ts";
import { type Note, parseNote } from "./note.ts";
import type { Layer, LayerName, Layers } from "./places.ts";

export interface NoteLocation {
  layer: LayerName;
  file: string;
}

export interface StoredNote extends Note, NoteLocation {
  /** The file as it was read. */
  text: string;
}

/** A file that is no note, and why. */
export interface Fault extends NoteLocation {
  fault: string;
}

interface Page {
  /** None for a file that could not be read, which is tried again. */
  version: string | undefined;
  content: StoredNote | Fault;
}

export interface Listener {
  added(note: StoredNote): void;
  removed(note: StoredNote): void;
}

/** How many files of a layer one refresh examines for edits in place. Larger layers take turns. */
const EXAMINED = 1000;

export const isNote = (content: StoredNote | Fault): content is StoredNote => !("fault" in content);
export const nameOf = ({ layer, file }: NoteLocation): string => `${layer}/${file}`;

function contentOf(layer: LayerName, read: Reading): StoredNote | Fault {
  if ("fault" in read) return { layer, ...read };
  return Object.assign(parseNote(read.text), { layer, file: read.file, text: read.text });
}

export function contentsAt(layer: Layer, files: string[]): (StoredNote | Fault)[] {
  return readFiles(layer, files).map((read) => contentOf(layer.name, read));
}

/**
 * Finds a layer's files whose name or text has one of some words, and parses no other. Keys and links are both
 * text, so those are all that a command about a few keys must know. The layer is read once, when first needed.
 */
export function skim(layer: Layer): (words: string[]) => (StoredNote | Fault)[] {
  let readings: Reading[] | undefined;
  const readAll = () => {
    const { files, faults } = listFiles(layer);
    return [...readFiles(layer, files), ...[...faults].map(([file, fault]) => ({ file, fault }))];
  };
  return (words) => {
    if (words.length === 0) return [];
    readings ??= readAll();
    const has = (text: string) => words.some((word) => text.includes(word));
    return readings
      .filter((read) => has(`${layer.name}/${read.file}`) || ("text" in read && has(read.text)))
      .map((read) => contentOf(layer.name, read));
  };
}

/** Both layers in memory. Other sessions write at any time, so `refresh` reads what has changed. */
export class Notebook {
  private readonly pages = { team: new Map<string, Page>(), local: new Map<string, Page>() };
  private unlisted: Fault[] = [];
  private turn = 0;

  constructor(
    readonly layers: Layers,
    private readonly listener?: Listener,
  ) {}

  refresh(): this {
    this.turn++;
    this.unlisted = Object.values(this.layers).flatMap((layer) => this.refreshLayer(layer));
    return this;
  }

  get notes(): StoredNote[] {
    return this.contents().filter(isNote);
  }

  get faults(): Fault[] {
    return [...this.unlisted, ...this.contents().filter((content): content is Fault => !isNote(content))];
  }

  /** Reads a file again if it has changed, and says whether it had. */
  examine({ layer, file }: NoteLocation): boolean {
    const changed = this.hasChanged(layer, file);
    if (changed) this.read(layer, [file]);
    return changed;
  }

  private hasChanged(layer: LayerName, file: string): boolean {
    const version = this.pages[layer].get(file)?.version;
    return !version || version !== versionOf(this.layers[layer], file);
  }

  private read(layer: LayerName, files: string[]): void {
    for (const read of readFiles(this.layers[layer], files)) {
      this.forget(layer, read.file);
      const content = contentOf(layer, read);
      this.pages[layer].set(read.file, { version: "fault" in read ? undefined : read.version, content });
      if (isNote(content)) this.listener?.added(content);
    }
  }

  private contents(): (StoredNote | Fault)[] {
    return [...this.pages.team.values(), ...this.pages.local.values()].map(({ content }) => content);
  }

  private forget(layer: LayerName, file: string): void {
    const content = this.pages[layer].get(file)?.content;
    this.pages[layer].delete(file);
    if (content && isNote(content)) this.listener?.removed(content);
  }

  private refreshLayer(place: Layer): Fault[] {
    const { files, faults } = listFiles(place);
    const layer = place.name;
    const pages = this.pages[layer];
    const turns = Math.ceil(files.length / EXAMINED);
    const changed = files.filter((file, index) => {
      const content = pages.get(file)?.content;
      const isDue = !content || !isNote(content) || (index + this.turn) % turns === 0;
      return isDue && this.hasChanged(layer, file);
    });
    this.read(layer, changed);
    if (pages.size > files.length) {
      const present = new Set(files);
      for (const file of pages.keys()) if (!present.has(file)) this.forget(layer, file);
    }
    return [...faults].map(([file, fault]) => ({ layer, file, fault }));
  }
}
