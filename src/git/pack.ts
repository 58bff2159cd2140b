import { createHash, hash } from "node:crypto";
import { Readable } from "node:stream";
import { deflateSync } from "node:zlib";
import { hashNameOf } from "./objects.ts";
import { bytesOf } from "./raw.ts";
import { git, type Place } from "./run.ts";

/**
 * The formats are in git's manual, under gitformat-pack. All bytes here are raw strings: a small buffer keeps the whole
 * of Node's pool, and its garbage, in memory.
 */

const TYPE_CODES = { commit: 1, tree: 2, delta: 7 };
const LONGEST_CHAIN = 50;
const LONGEST_INSERT = 127;
const ENTRIES_A_WRITE = 256;

const bytes = String.fromCharCode;

/** Seven bits a byte, the lowest first. */
const varint = (value: number): string =>
  value > 127 ? bytes((value % 128) | 128) + varint(Math.floor(value / 128)) : bytes(value);

const lowestFirst = (value: number, width: number): string =>
  width === 0 ? "" : bytes(value & 255) + lowestFirst(value >>> 8, width - 1);

/** Zlib's default buffers cost more to set up than these small objects do to compress. */
function compressed(body: string): string {
  const options = { level: 1, memLevel: 4, windowBits: 10, chunkSize: body.length + 128 };
  return deflateSync(bytesOf(body), options).toString("latin1");
}

function entryOf(code: number, body: string, base = ""): string {
  const header = varint((body.length >>> 4) * 128 + (code << 4) + (body.length & 15));
  return [header, Buffer.from(base, "hex").toString("latin1"), compressed(body)].join("");
}

/** An object that later ones can be stored as changes to. */
interface Base {
  id: string;
  size: number;
  pieces: string[];
  /** Where each of its pieces starts. */
  offsets: Map<string, number>;
  depth: number;
}

/** How many bytes two pieces share at their starts, and how many others at their ends. */
function sharedEnds(one: string, other: string): [head: number, tail: number] {
  const most = Math.min(one.length, other.length);
  let [head, tail] = [0, 0];
  while (head < most && one.charCodeAt(head) === other.charCodeAt(head)) head++;
  while (
    head + tail < most &&
    one.charCodeAt(one.length - 1 - tail) === other.charCodeAt(other.length - 1 - tail)
  )
    tail++;
  return [head, tail];
}

const copy = (offset: number, length: number): string =>
  length > 0 ? `\xff${lowestFirst(offset, 4)}${lowestFirst(length, 3)}` : "";

function deltaOf(base: Base, pieces: string[], size: number): string {
  const parts = [varint(base.size), varint(size)];
  for (const [index, piece] of pieces.entries()) {
    const offset = base.offsets.get(piece);
    if (offset !== undefined) {
      parts.push(copy(offset, piece.length));
      continue;
    }
    const replaced = base.pieces[index] ?? "";
    const start = base.offsets.get(replaced) ?? 0;
    const [head, tail] = sharedEnds(piece, replaced);
    parts.push(copy(start, head));
    for (let at = head; at < piece.length - tail; at += LONGEST_INSERT) {
      const inserted = piece.slice(at, Math.min(at + LONGEST_INSERT, piece.length - tail));
      parts.push(bytes(inserted.length), inserted);
    }
    parts.push(copy(start + replaced.length - tail, tail));
  }
  return parts.join("");
}

/** Collects the trees and commits that omh makes, and stores them all with one git process. */
export class PackWriter {
  private readonly seen = new Set<string>();
  private readonly latest = new Map<object, Base>();
  private readonly entries: string[] = [];
  private whole = Buffer.alloc(0);

  /** `likeId` is any id of the repository. */
  constructor(private readonly likeId: string) {}

  private idOf(header: string, pieces: string[], size: number): string {
    if (this.whole.length < header.length + size) this.whole = Buffer.alloc(2 * (header.length + size));
    let length = this.whole.write(header);
    for (const piece of pieces) length += this.whole.write(piece, length, "latin1");
    return hash(hashNameOf(this.likeId), this.whole.subarray(0, length));
  }

  /** What an object shares with the last of its `family` is not stored again. */
  add(type: "commit" | "tree", pieces: string[], family?: object): string {
    const offsets = new Map<string, number>();
    let size = 0;
    for (const piece of pieces) {
      offsets.set(piece, size);
      size += piece.length;
    }
    const id = this.idOf(`${type} ${size}\0`, pieces, size);
    if (this.seen.has(id)) return id;
    this.seen.add(id);

    const base = family && this.latest.get(family);
    const isDelta = base && base.depth < LONGEST_CHAIN && size > 0;
    this.entries.push(
      isDelta
        ? entryOf(TYPE_CODES.delta, deltaOf(base, pieces, size), base.id)
        : entryOf(TYPE_CODES[type], pieces.join("")),
    );
    if (family) this.latest.set(family, { id, size, pieces, offsets, depth: isDelta ? base.depth + 1 : 0 });
    return id;
  }

  async flush(place: Place): Promise<void> {
    if (this.entries.length === 0) return;
    const checksum = createHash(hashNameOf(this.likeId));
    const entries = this.entries.splice(0);
    this.latest.clear();
    function* pack() {
      const header = Buffer.from("PACK\0\0\0\x02\0\0\0\0");
      header.writeUInt32BE(entries.length, 8);
      checksum.update(header);
      yield header;
      for (let at = 0; at < entries.length; at += ENTRIES_A_WRITE) {
        const chunk = bytesOf(entries.slice(at, at + ENTRIES_A_WRITE).join(""));
        checksum.update(chunk);
        yield chunk;
      }
      yield checksum.digest();
    }
    await git(place, ["index-pack", "--stdin"], { input: Readable.from(pack(), { objectMode: false }) });
  }
}
