import { listFiles, readFile, versionOf } from "./files.ts";
import { type Note, parseNote } from "./note.ts";
import type { Layer, LayerName, Layers } from "./places.ts";

export interface Place {
  layer: LayerName;
  file: string;
}

export interface StoredNote extends Note, Place {
  /** The file as it was read. */
  text: string;
}

/** A file that is no note, and why. */
export interface Fault extends Place {
  fault: string;
}

interface Page {
  version: string;
  content: StoredNote | Fault;
}

export interface Listener {
  added(note: StoredNote): void;
  removed(note: StoredNote): void;
}

/** How many files of a layer one refresh examines for edits in place. Larger layers take turns. */
const EXAMINED = 1000;

export const isNote = (content: StoredNote | Fault): content is StoredNote => !("fault" in content);
export const nameOf = ({ layer, file }: Place): string => `${layer}/${file}`;

function readPage(layer: Layer, file: string, version: string): Page {
  const read = readFile(layer, file);
  const content = "fault" in read ? read : Object.assign(parseNote(read.text), read);
  return { version, content: Object.assign(content, { layer: layer.name, file }) };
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
  examine({ layer, file }: Place): boolean {
    const version = versionOf(this.layers[layer], file);
    if (this.pages[layer].get(file)?.version === version) return false;
    this.forget(layer, file);
    const page = readPage(this.layers[layer], file, version);
    this.pages[layer].set(file, page);
    if (isNote(page.content)) this.listener?.added(page.content);
    return true;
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
    files.forEach((file, index) => {
      const content = pages.get(file)?.content;
      if (!content || !isNote(content) || (index + this.turn) % turns === 0) this.examine({ layer, file });
    });
    if (pages.size > files.length) {
      const present = new Set(files);
      for (const file of pages.keys()) if (!present.has(file)) this.forget(layer, file);
    }
    return [...faults].map(([file, fault]) => ({ layer, file, fault }));
  }
}
