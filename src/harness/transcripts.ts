import { createReadStream, lstatSync, readdirSync } from "node:fs";
import { posix } from "node:path";
import { ignored } from "../core/debug.ts";
import { GUEST } from "../core/paths.ts";
import type { Session } from "../core/session.ts";
import { inFolder, openUntrusted } from "../core/untrusted.ts";
import type { Adapter } from "./adapter.ts";
import { homeOf } from "./places.ts";
import { LONGEST_LINE, type Report, ReportReader } from "./report.ts";

const DEEPEST = 6;
const MOST_ENTRIES = 20_000;
const MOST_BYTES = 2 ** 30;
const STRIDE = 1 << 20;

export interface Transcript {
  /** Relative to the harness's home. */
  path: string;
  bytes: number;
  changedAt: number;
}

/** The `.jsonl` files below the adapter's `transcripts`, oldest first. It throws if the agent has made that a link. */
export function listTranscripts(session: Session, adapter: Adapter): Transcript[] {
  const home = homeOf(session, adapter.name);
  let seen = 0;
  const below = (folder: string, depth: number): Transcript[] =>
    inFolder(home, folder, (opened) =>
      readdirSync(opened, { withFileTypes: true }).flatMap((entry) => {
        const path = `${folder}/${entry.name}`;
        if (++seen > MOST_ENTRIES) throw new RangeError(`${home} holds too many transcripts`);
        if (entry.isDirectory()) return depth < DEEPEST ? below(path, depth + 1) : [];
        const stats = entry.name.endsWith(".jsonl") ? lstatSync(`${opened}/${entry.name}`) : undefined;
        return stats?.isFile() ? [{ path, bytes: stats.size, changedAt: stats.mtimeMs }] : [];
      }),
    ) ?? [];
  const found = adapter.transcripts ? below(posix.relative(GUEST.home, adapter.transcripts), 0) : [];
  if (found.reduce((sum, { bytes }) => sum + bytes, 0) > MOST_BYTES)
    throw new RangeError(`${home} holds more than 1 GiB of transcripts`);
  return found.sort((one, other) => one.changedAt - other.changedAt);
}

/** One harness's transcripts in one session. They only grow, so each look reads only what is new. */
export class TranscriptFollower {
  private reader: ReportReader;
  /** Bytes of whole lines, by path. */
  private readonly parsed = new Map<string, number>();

  constructor(
    private readonly session: Session,
    private readonly adapter: Adapter,
  ) {
    this.reader = new ReportReader(adapter.read.transcript);
  }

  async read(): Promise<Report & { changedAt: number }> {
    const transcripts = listTranscripts(this.session, this.adapter);
    if (transcripts.some(({ path, bytes }) => bytes < (this.parsed.get(path) ?? 0))) {
      this.reader = new ReportReader(this.adapter.read.transcript);
      this.parsed.clear();
    }
    for (const transcript of transcripts) await this.parse(transcript);
    return { ...this.reader.report(), changedAt: transcripts.at(-1)?.changedAt ?? 0 };
  }

  private async parse({ path, bytes }: Transcript): Promise<void> {
    let at = this.parsed.get(path) ?? 0;
    const fd =
      at < bytes ? openUntrusted(homeOf(this.session, this.adapter.name), path, MOST_BYTES) : undefined;
    if (fd === undefined) return;
    let unfinished: Buffer[] = [];
    for await (const chunk of createReadStream("", {
      fd,
      start: at,
      end: bytes - 1,
      highWaterMark: STRIDE,
    })) {
      const end = chunk.lastIndexOf("\n") + 1;
      if (end > 0) {
        this.reader.write(`${Buffer.concat([...unfinished, chunk.subarray(0, end)])}`);
        this.parsed.set(path, at + end);
        unfinished = [];
      }
      if (unfinished.length * STRIDE < LONGEST_LINE) unfinished.push(chunk.subarray(end));
      at += chunk.length;
    }
  }
}

/** All that a harness has said and spent in a session, or undefined if that cannot be told. */
export async function readTranscripts(session: Session, adapter: Adapter): Promise<Report | undefined> {
  if (!adapter.transcripts || adapter.read.transcript.length === 0) return undefined;
  return new TranscriptFollower(session, adapter).read().catch(ignored);
}
