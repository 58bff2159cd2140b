const MIX = 0x9e3779b1;
const FILTER_BITS = 18;
const WINDOW = 4;
const slotOf = (window: number) => Math.imul(window, MIX) >>> (32 - FILTER_BITS);

/** Finds any number of raw strings, each of four bytes or more, in one pass. */
export class Finder {
  private readonly filter = new Uint8Array(1 << FILTER_BITS);
  /** For four bytes near the end of a string: its length times `stride`, plus how many bytes follow those. */
  private readonly shapes = new Map<number, number[]>();
  /** Each string has this many windows in a row, so only one in so many of the bytes' need be looked at. */
  private readonly stride: number;

  constructor(private readonly sought: ReadonlyMap<string, string>) {
    this.stride = [...sought.keys()].reduce((least, { length }) => Math.min(least, length - WINDOW + 1), 4);
    for (const text of sought.keys()) {
      for (let after = 0; after < this.stride; after++) {
        let window = 0;
        for (let at = text.length - WINDOW - after; at < text.length - after; at++)
          window = (window << 8) | text.charCodeAt(at);
        this.filter[slotOf(window)] = 1;
        const [shape, shapes] = [text.length * this.stride + after, this.shapes.get(window)];
        if (!shapes) this.shapes.set(window, [shape]);
        else if (!shapes.includes(shape)) shapes.push(shape);
      }
    }
  }

  /** Calls `found` with the value of each key that is in `bytes`, and where it is. */
  search(bytes: Buffer, found: (value: string, start: number, end: number) => void): void {
    const { filter, stride } = this;
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    for (let at = 0; at + WINDOW <= bytes.length; at += stride) {
      const window = view.getInt32(at);
      if (filter[slotOf(window)] === 0) continue;
      for (const shape of this.shapes.get(window) ?? []) {
        const end = at + WINDOW + (shape % stride);
        const start = end - Math.floor(shape / stride);
        const value =
          start >= 0 && end <= bytes.length && this.sought.get(bytes.toString("latin1", start, end));
        if (value) found(value, start, end);
      }
    }
  }
}
