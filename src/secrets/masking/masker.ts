import { Finder } from "./finder.ts";
import { formsOf, isWord } from "./forms.ts";
import type { Mask } from "./marks.ts";

export interface Hit {
  name: string;
  start: number;
  end: number;
  /** Whether it is an ordinary word or number, which may be there by chance. */
  isWord: boolean;
}

/** One byte in each character, as the finder takes it. Most text is ASCII, and is that already. */
const rawOf = (text: string) => (/^[\0-~]*$/.test(text) ? text : Buffer.from(text).toString("latin1"));

const WORD_LETTER = /[A-Za-z\d]/;

/** Whether more of a word stands beside it. The letter of an escape such as `\n` or of a colour is none. */
function isInsideWord(bytes: Buffer, { start, end }: Hit): boolean {
  const before = bytes.toString("latin1", Math.max(0, start - 8), start);
  const joinsBefore = WORD_LETTER.test(before.slice(-1)) && !/(\\[nrt]|\[[\d;]*m|%[\dA-F]{2})$/.test(before);
  return joinsBefore || WORD_LETTER.test(bytes.toString("latin1", end, end + 1));
}

export interface Replacement {
  start: number;
  end: number;
  text: string;
}

/** The replacements come in order, the longer first, and may overlap. */
export function replaceSpans(bytes: Buffer, replacements: Replacement[]): Buffer {
  if (replacements.length === 0) return bytes;
  const pieces: Buffer[] = [];
  let done = 0;
  for (const { start, end, text } of replacements) {
    if (end <= done) continue;
    pieces.push(bytes.subarray(done, Math.max(done, start)), Buffer.from(text));
    done = end;
  }
  return Buffer.concat([...pieces, bytes.subarray(done)]);
}

/** Finds any number of credentials, in any of their forms, in one pass. */
export class Masker {
  private readonly finder: Finder | undefined;

  /** `wrap` gives the ways in which the searched text writes a form, if it has escapes of its own. */
  constructor(masks: readonly Mask[], wrap = (form: string) => [form]) {
    const forms = new Map<string, string>();
    const add = (form: string, name: string) => {
      for (const wrapped of wrap(form)) forms.set(rawOf(wrapped), name);
    };
    for (const { text, name } of masks) for (const form of formsOf(text)) add(form, name);
    // A value that is also another's encoded form goes by its own name.
    for (const { text, name } of masks) add(text, name);
    this.finder = forms.size > 0 ? new Finder(forms) : undefined;
  }

  hitsIn(bytes: Buffer): Hit[] {
    const hits: Hit[] = [];
    this.finder?.search(bytes, (name, start, end) => {
      const hit = { name, start, end, isWord: isWord(bytes.toString("latin1", start, end)) };
      if (!hit.isWord || !isInsideWord(bytes, hit)) hits.push(hit);
    });
    return hits.sort((one, other) => one.start - other.start || other.end - one.end);
  }

  mask(text: string, markOf = (_name: string) => "[secret]"): string {
    if (!this.finder) return text;
    const bytes = Buffer.from(text);
    const replacements = this.hitsIn(bytes).map((hit) => ({ ...hit, text: markOf(hit.name) }));
    return replacements.length === 0 ? text : replaceSpans(bytes, replacements).toString();
  }
}
