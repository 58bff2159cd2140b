import { messageOf } from "../../core/errors.ts";
import { dim, type Line, styled } from "../spans.ts";

/** The content of a pane that is slow to read. One reading runs at a time, and the old lines stay up meanwhile. */
export class SlowPane {
  private shown: { subject: string; revision: number; lines: Line[] } | undefined;
  private isReading = false;

  constructor(private readonly onRead: () => void) {}

  lines(subject: string, revision: number, read: () => Promise<Line[]>): Line[] {
    const isSame = this.shown?.subject === subject;
    if (!this.isReading && !(isSame && this.shown?.revision === revision)) {
      this.isReading = true;
      // After the frame, so that the key is answered first.
      setTimeout(async () => {
        const lines = await read().catch((error) => [[styled("red", messageOf(error))]]);
        this.shown = { subject, revision, lines };
        this.isReading = false;
        this.onRead();
      });
    }
    return isSame && this.shown ? this.shown.lines : [[dim("Reading…")]];
  }
}
