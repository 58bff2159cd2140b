import { type Change, type Entry, idOf, isRegular } from "../../git/changes.ts";
import type { ObjectReader } from "../../git/object-reader.ts";

/** As much of a file's start as git reads to tell whether it is binary. */
const SNIFFED_BYTES = 8000;
const OPENING = /\n<{7}[ \r\n]/g;
const CLOSING = /\n>{7}[ \r\n]/;
/** One byte less than a marker with the bytes around it, so that none is counted twice. */
const OVERLAP = 8;

/** How many conflicts a text file marks. It is streamed, so its size does not matter. */
async function countConflicts(reader: ObjectReader, entry: Entry): Promise<number> {
  if (!isRegular(entry)) return 0;
  let [tail, length, openings, isClosed, isBinary] = ["\n", 0, 0, false, false];
  const take = (chunk: Buffer) => {
    isBinary ||= length < SNIFFED_BYTES && chunk.subarray(0, SNIFFED_BYTES - length).includes(0);
    length += chunk.length;
    if (isBinary) return;
    const text = tail + chunk.toString("latin1");
    openings += text.match(OPENING)?.length ?? 0;
    isClosed ||= CLOSING.test(text);
    tail = text.slice(-OVERLAP);
  };
  await reader.stream(idOf(entry), "blob", take);
  take(Buffer.from("\n"));
  return isClosed && !isBinary ? openings : 0;
}

/** The files that have gained conflict markers. */
export async function newlyMarked(reader: ObjectReader, changes: Change[]): Promise<string[]> {
  const marked = changes.map(async ({ path, before, after }) => {
    const now = await countConflicts(reader, after);
    return now > 0 && now > (await countConflicts(reader, before)) ? [path] : [];
  });
  return (await Promise.all(marked)).flat();
}
