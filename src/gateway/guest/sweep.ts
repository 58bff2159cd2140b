import type { Readable } from "node:stream";

const SWEEP_EVERY_BYTES = 2 * 1024 * 1024;
let unswept = 0;

/**
 * Each read makes a buffer outside the heap, and V8 lets tens of megabytes of them pile up before it looks.
 * Call it once the stream is piped, since listening makes it flow.
 */
export function sweepBehind(stream: Readable): void {
  stream.on("data", ({ length }: Buffer) => {
    unswept += length;
    if (unswept < SWEEP_EVERY_BYTES) return;
    unswept = 0;
    globalThis.gc?.({ type: "minor" });
  });
}
