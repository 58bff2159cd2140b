import { encodedForms, unescaped } from "./encodings.ts";
import { Finder } from "./masking/finder.ts";

/** Anything shorter turns up by chance in a lock file's hashes. */
const SHORTEST_FORM = 7;
/** Each needle has up to twelve forms, and megabytes of carried data have a million needles. */
const MOST_ENCODED = 5000;
/** Room for the longest needle with every byte escaped. */
const OVERLAP = 1024;

/** Finds needles, which are raw strings, as they are and in the common encodings. */
export class Matcher {
  private readonly exact: Finder;
  private readonly encoded: Finder;

  /** Of very many needles, those that come first are looked for in every encoding. */
  constructor(private readonly needles: readonly string[]) {
    this.exact = new Finder(new Map(needles.map((needle) => [needle, needle])));
    const forms = needles.slice(0, MOST_ENCODED).flatMap((needle) =>
      encodedForms(needle)
        .filter(({ length }) => length >= SHORTEST_FORM)
        .map((form) => [form, needle] as const),
    );
    this.encoded = new Finder(new Map(forms));
  }

  /** Calls `found` with each needle in `bytes` and where it is, perhaps more than once. */
  search(bytes: Buffer, found: (needle: string, start: number, end: number) => void): void {
    if (this.needles.length === 0) return;
    this.exact.search(bytes, found);
    const spans: number[] = [];
    this.encoded.search(unescaped(bytes), (needle, start, end) => {
      if (spans.length === 0) unescaped(bytes, spans);
      found(needle, spans[2 * start] as number, spans[2 * end - 1] as number);
    });
  }

  /** A function to feed with one stream's chunks. It also finds needles that lie across two of them. */
  streaming(found: (needle: string) => void): (chunk: Buffer) => void {
    let tail: Buffer | undefined;
    return (chunk) => {
      if (tail) this.search(Buffer.concat([tail, chunk.subarray(0, OVERLAP)]), found);
      this.search(chunk, found);
      tail = (tail && chunk.length < OVERLAP ? Buffer.concat([tail, chunk]) : chunk).subarray(-OVERLAP);
    };
  }
}
