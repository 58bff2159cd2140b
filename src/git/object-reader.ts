import { GitError, type GitLocation, type Running, startGit } from "./run.ts";

interface Request {
  id: string;
  type: string;
  onChunk(chunk: Buffer): void;
  resolve(): void;
  reject(error: unknown): void;
}

/** Reads any number of objects through one git process, in pieces, so that their size does not matter. */
export class ObjectReader {
  private running: Running | undefined;
  private readonly waiting: Request[] = [];
  private next = 0;
  private header = "";
  /** What is still to come of the current object, with the newline that follows it. */
  private remaining = 0;
  private failure: unknown;

  constructor(private readonly place: GitLocation) {}

  stream(id: string, type: string, onChunk: (chunk: Buffer) => void): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.failure) return reject(this.failure);
      this.waiting.push({ id, type, onChunk, resolve, reject });
      this.start().child.stdin.write(`${id}\n`);
    });
  }

  async read(id: string, type: string): Promise<Buffer> {
    const chunks: Buffer[] = [];
    await this.stream(id, type, (chunk) => chunks.push(chunk));
    return Buffer.concat(chunks);
  }

  start(): Running {
    if (this.running) return this.running;
    this.running = startGit(this.place, ["cat-file", "--batch"]);
    this.running.child.stdout.on("data", (chunk: Buffer) => {
      try {
        if (!this.failure) this.receive(chunk);
      } catch (error) {
        this.fail(error);
      }
    });
    this.running.done.catch((error) => this.fail(error));
    return this.running;
  }

  close(): void {
    this.running?.child.stdin.end();
  }

  private fail(error: unknown): void {
    this.failure ??= error;
    for (const request of this.waiting.splice(this.next)) request.reject(this.failure);
    this.running?.child.kill();
  }

  private receive(chunk: Buffer): void {
    for (let at = 0; at < chunk.length; ) {
      const request = this.waiting[this.next] as Request;
      if (this.remaining === 0) {
        const end = chunk.indexOf(10, at);
        this.header += chunk.toString("latin1", at, end < 0 ? chunk.length : end);
        if (end < 0) return;
        at = end + 1;
        this.begin(request);
        continue;
      }
      const length = Math.min(this.remaining, chunk.length - at);
      this.remaining -= length;
      request.onChunk(chunk.subarray(at, at + length - (this.remaining === 0 ? 1 : 0)));
      at += length;
      if (this.remaining > 0) continue;
      delete this.waiting[this.next++];
      request.resolve();
    }
  }

  private begin({ id, type }: Request): void {
    const [, found, size] = this.header.split(" ");
    this.header = "";
    if (found !== type) throw new GitError("cat-file", `the ${type} ${id} is missing or damaged`);
    this.remaining = Number(size) + 1;
  }
}

export async function withReader<T>(
  place: GitLocation,
  work: (reader: ObjectReader) => Promise<T>,
): Promise<T> {
  const reader = new ObjectReader(place);
  try {
    return await work(reader);
  } finally {
    reader.close();
  }
}
