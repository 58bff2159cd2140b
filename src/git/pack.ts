import { createHash } from "node:crypto";
import { Readable } from "node:stream";
import { deflateSync } from "node:zlib";
import { hashNameOf } from "./objects.ts";
import { bytesOf } from "./raw.ts";
import { git, type Place } from "./run.ts";

/** The formats are in git's manual, under gitformat-pack. */

const TYPE_CODES = { commit: 1, tree: 2, delta: 7 };
const LONGEST_CHAIN = 50;
const LONGEST_INSERT = 127;
const ENTRIES_A_WRITE = 256;

/** Seven bits a byte, the lowest first. */
function varint(value: number): Buffer {
  const bytes = [];
  let rest = value;
  for (; rest > 127; rest = Math.floor(rest / 128)) bytes.push((rest % 128) | 128);
  return Buffer.from([...bytes, rest]);
}

/** As a raw string: a small buffer would keep the whole of Node's pool, and its garbage, in memory. */
function entryOf(code: number, body: Buffer, base = ""): string {
  const header = varint((body.length >>> 4) * 128 + (code << 4) + (body.length & 15));
  // Zlib's default buffers cost more to set up than these small objects do to compress.
  const deflated = deflateSync(body, { level: 1, memLevel: 4, windowBits: 10, chunkSize: body.length + 128 });
  return Buffer.concat([header, Buffer.from(base, "hex"), deflated]).toString("latin1");
}

/** An object that later ones can be stored as changes to. */
interface Base {
  id: string;
  size: number;
  /** Where each of its pieces starts. */
  offsets: Map<Buffer, number>;
  depth: number;
}

function deltaOf(base: Base, pieces: Buffer[], size: number): Buffer {
  const parts = [varint(base.size), varint(size)];
  for (const piece of pieces) {
    const offset = base.offsets.get(piece);
    if (offset === undefined) {
      for (let at = 0; at < piece.length; at += LONGEST_INSERT) {
        const inserted = piece.subarray(at, at + LONGEST_INSERT);
        parts.push(varint(inserted.length), inserted);
      }
    } else {
      const copy = Buffer.allocUnsafe(8).fill(0xff);
      copy.writeUInt32LE(offset, 1);
      copy.writeUIntLE(piece.length, 5, 3);
      parts.push(copy);
    }
  }
  return Buffer.concat(parts);
}

/** Collects the trees and commits that omh makes, and stores them all with one git process. */
export class PackWriter {
  private readonly seen = new Set<string>();
  private readonly latest = new Map<object | undefined, Base>();
  private readonly entries: string[] = [];

  /** `likeId` is any id of the repository. */
  constructor(private readonly likeId: string) {}

  /** The pieces that an object shares with the last of its `family` are not stored again. */
  add(type: "commit" | "tree", pieces: Buffer[], family?: object): string {
    const offsets = new Map<Buffer, number>();
    let size = 0;
    for (const piece of pieces) {
      offsets.set(piece, size);
      size += piece.length;
    }
    const hash = createHash(hashNameOf(this.likeId)).update(`${type} ${size}\0`);
    for (const piece of pieces) hash.update(piece);
    const id = hash.digest("hex");
    if (this.seen.has(id)) return id;
    this.seen.add(id);

    const base = this.latest.get(family);
    const isDelta = base && base.depth < LONGEST_CHAIN && pieces.some((piece) => base.offsets.has(piece));
    this.entries.push(
      isDelta
        ? entryOf(TYPE_CODES.delta, deltaOf(base, pieces, size), base.id)
        : entryOf(TYPE_CODES[type], Buffer.concat(pieces)),
    );
    this.latest.set(family, { id, size, offsets, depth: isDelta ? base.depth + 1 : 0 });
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
        const bytes = bytesOf(entries.slice(at, at + ENTRIES_A_WRITE).join(""));
        checksum.update(bytes);
        yield bytes;
      }
      yield checksum.digest();
    }
    await git(place, ["index-pack", "--stdin"], { input: Readable.from(pack(), { objectMode: false }) });
  }
}
