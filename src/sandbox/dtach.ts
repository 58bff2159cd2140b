/** The packets that a dtach master reads: a type, a length or flag, and eight bytes. */

export interface Size {
  rows: number;
  columns: number;
}

const PAYLOAD = 8;
const PACKET = 2 + PAYLOAD;
const [PUSH, ATTACH, REDRAW] = [0, 1, 4];
const REDRAW_BY_SIGNAL = 3;

export function attachPacket(): Buffer {
  return Buffer.from([ATTACH, ...new Array(PACKET - 1).fill(0)]);
}

/** Sets the size and sends SIGWINCH. */
export function sizePacket({ rows, columns }: Size): Buffer {
  const packet = Buffer.alloc(PACKET);
  packet.set([REDRAW, REDRAW_BY_SIGNAL]);
  packet.writeUInt16LE(rows, 2);
  packet.writeUInt16LE(columns, 4);
  return packet;
}

export function inputPackets(keys: Buffer): Buffer {
  const count = Math.ceil(keys.length / PAYLOAD);
  const packets = Buffer.alloc(count * PACKET);
  for (let index = 0; index < count; index++) {
    const part = keys.subarray(index * PAYLOAD, (index + 1) * PAYLOAD);
    packets.set([PUSH, part.length, ...part], index * PACKET);
  }
  return packets;
}

/**
 * images/guest/supervise holds a new program back until it can read. An end-of-file shows nothing, but jams
 * gVisor's terminal, so a kernel of the sandbox's own gets an empty line.
 */
export function openingPackets(size: Size, hasOwnKernel: boolean): Buffer {
  const key = Buffer.from(hasOwnKernel ? "\r" : "\x04");
  return Buffer.concat([attachPacket(), sizePacket(size), inputPackets(key)]);
}
