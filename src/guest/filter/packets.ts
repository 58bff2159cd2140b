import { readSync, writeFileSync } from "node:fs";

/** Git's pkt-line framing on standard input and output. It is in git's manual, under gitprotocol-common. */

export const LONGEST_PACKET = 65516;

function readExactly(length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  for (let filled = 0; filled < length; ) {
    const count = readSync(0, bytes, filled, length - filled, null);
    // Git closes the pipe when it has no more files.
    if (count === 0) process.exit(0);
    filled += count;
  }
  return bytes;
}

/** The packets up to the next flush. */
export function* readPackets(): Generator<Buffer> {
  for (;;) {
    const length = Number.parseInt(readExactly(4).toString(), 16);
    if (length === 0) return;
    yield readExactly(length - 4);
  }
}

export function writePacket(content: Buffer): void {
  writeFileSync(1, Buffer.concat([Buffer.from((content.length + 4).toString(16).padStart(4, "0")), content]));
}

/** Some lines, and a flush. */
export function writeList(...items: string[]): void {
  for (const item of items) writePacket(Buffer.from(`${item}\n`));
  writeFileSync(1, "0000");
}

/** The `key=value` lines up to the next flush, as raw strings. */
export function readList(): Map<string, string> {
  const pairs = [...readPackets()].map(
    (packet) => /^([^=]*)=?(.*?)\n?$/s.exec(packet.toString("latin1")) ?? [],
  );
  return new Map(pairs.map(([, key = "", value = ""]) => [key, value]));
}
