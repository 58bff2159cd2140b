import { allDone } from "../../core/all-done.ts";
import { type Change, type Entry, idOf, isRegular } from "../../git/changes.ts";
import { plainEdits } from "../../git/filters/table.ts";
import type { ObjectReader } from "../../git/object-reader.ts";
import type { ObjectStore, Scratch } from "../../git/scratch.ts";
import { MARK_START } from "../../secrets/masking/marks.ts";
import { Matcher } from "../../secrets/matcher.ts";
import type { Secrets } from "../../secrets/secrets.ts";

/** A model sees `[secret:NAME]` for a credential, and may write that back over what a file really had. */

/** Whether a line that has gone differs from a new one only where that has marks. */
function hasMarkForText(before: string, after: string, marks: string[]): boolean {
  const linesOf = (text: string) => new Set(text.split(/\r?\n/));
  const [old, now] = [linesOf(before), linesOf(after)];
  const gone = [...old].filter((line) => !now.has(line) && !marks.some((mark) => line.includes(mark)));
  return [...now].some((line) => {
    const held = old.has(line) ? [] : marks.filter((mark) => line.includes(mark));
    if (held.length === 0) return false;
    const start = line.slice(0, Math.min(...held.map((mark) => line.indexOf(mark))));
    const end = line.slice(Math.max(...held.map((mark) => line.lastIndexOf(mark) + mark.length)));
    return gone.some(
      (each) => each.length > start.length + end.length && each.startsWith(start) && each.endsWith(end),
    );
  });
}

async function mayHaveMark(reader: ObjectReader, id: string): Promise<boolean> {
  let [tail, isFound] = ["", false];
  await reader.stream(id, "blob", (chunk) => {
    const text = tail + chunk.toString("latin1");
    isFound ||= text.includes(MARK_START);
    tail = text.slice(-MARK_START.length);
  });
  return isFound;
}

function count(matcher: Secrets["matcher"], bytes: Buffer): number {
  const starts = new Set<number>();
  matcher.search(bytes, (_needle, start) => starts.add(start));
  return starts.size;
}

/** The files in which a mark stands where there was other text, or that have gained one and lost a secret. */
export async function overwrittenByMarks(
  scratch: Scratch,
  store: ObjectStore,
  reader: ObjectReader,
  secrets: Secrets,
  changes: Change[],
): Promise<string[]> {
  const edited = changes.filter(({ before, after }) => isRegular(before) && isRegular(after));
  if (secrets.marks.size === 0 || edited.length === 0) return [];
  const marked = await allDone(edited.map(({ after = "" }) => mayHaveMark(reader, idOf(after))));
  if (!marked.includes(true)) return [];
  const marks = [...secrets.marks];
  const matcher = new Matcher(marks);
  const read = async (path: string, entry: Entry) => {
    const [plain] = await plainEdits(scratch, store, [{ path, after: entry }]);
    return reader.read(idOf(plain?.after ?? entry ?? ""), "blob");
  };
  const found: string[] = [];
  for (const { path, before, after } of edited.filter((_, at) => marked[at])) {
    const [was, is] = [await read(path, before), await read(path, after)];
    const gained = (each: Secrets["matcher"]) => count(each, is) - count(each, was);
    const isSwapped = gained(matcher) > 0 && gained(secrets.matcher) < 0;
    if (isSwapped || hasMarkForText(was.toString("latin1"), is.toString("latin1"), marks)) found.push(path);
  }
  return found;
}
