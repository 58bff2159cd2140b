import { setTimeout as sleep } from "node:timers/promises";

const MOST_AT_ONCE = 10;
/** One write a second is under the 80 creations a minute that GitHub allows. */
const WRITE_GAP_MS = 1000;

/** Spaces one client's requests. Octokit's own throttle goes by the date, and stalls when that is set back. */
export class Pacer {
  private underWay = 0;
  private readonly queued: (() => void)[] = [];
  private lastWrite: Promise<unknown> = Promise.resolve();
  private nextWriteAt = 0;

  send<T>(method: string, request: () => Promise<T>): Promise<T> {
    if (method === "GET" || method === "HEAD") return this.whenFree(request);
    const write = this.lastWrite.then(async () => {
      const waitMs = this.nextWriteAt - performance.now();
      if (waitMs > 0) await sleep(waitMs);
      this.nextWriteAt = performance.now() + WRITE_GAP_MS;
      return this.whenFree(request);
    });
    this.lastWrite = Promise.allSettled([write]);
    return write;
  }

  private async whenFree<T>(request: () => Promise<T>): Promise<T> {
    if (this.underWay < MOST_AT_ONCE) this.underWay++;
    else await new Promise<void>((resolve) => this.queued.push(resolve));
    try {
      return await request();
    } finally {
      const next = this.queued.shift();
      if (next) next();
      else this.underWay--;
    }
  }
}
