import { Writable } from "node:stream";
import { mask } from "../../secrets/masking/mask.ts";

/**
 * Stands between Ink and the terminal: it takes whole frames, and rewrites only the rows that changed, each by its
 * number. Ink's own ways move the cursor relatively, which drifts, or clear the scrollback for a full screen.
 */
export class Painter extends Writable {
  private shown: string[] = [];
  private next: string | undefined;
  private isStopped = false;

  constructor(private readonly terminal: NodeJS.WriteStream) {
    super({ decodeStrings: false });
  }

  get columns(): number {
    return this.terminal.columns || 80;
  }

  get rows(): number {
    return this.terminal.rows || 24;
  }

  /** For when the terminal no longer shows what was painted. */
  forget(): void {
    this.shown = [];
  }

  stop(): void {
    this.isStopped = true;
  }

  /** A layout that measures itself is written twice in a row, and only the second frame is painted. */
  override _write(frame: string, _encoding: string, done: () => void): void {
    if (frame && this.next === undefined) queueMicrotask(() => this.paint());
    if (frame) this.next = frame;
    done();
  }

  private paint(): void {
    const rows = (this.next ?? "").split("\n").slice(0, this.rows);
    const changed = rows.flatMap((row, at) => (row === this.shown[at] ? [] : `\x1b[${at + 1}H\x1b[2K${row}`));
    this.next = undefined;
    this.shown = rows;
    if (changed.length > 0 && !this.isStopped)
      this.terminal.write(`\x1b[?2026h${mask(changed.join(""))}\x1b[?2026l`);
  }
}
