import { idOf, isGitlink, listFiles } from "../changes.ts";
import type { Mirrored } from "../ledger.ts";
import type { ObjectReader } from "../object-reader.ts";
import { bytesOf } from "../raw.ts";
import type { Place } from "../run.ts";
import { Matcher } from "./matcher.ts";
import { type Origin, omhPaths, type Secrets } from "./secrets.ts";

/** What one new commit would add to the user's repository. Paths and the message are raw strings. */
export interface Addition {
  label: string;
  message: string;
  files: { path: string; entry: string }[];
}

export interface Hit extends Origin {
  label: string;
  /** Raw. Undefined for the message. */
  path: string | undefined;
  where: "content" | "name" | "message";
}

interface Suspect extends Hit {
  /** The needle or blob id that the base may hold already. */
  evidence: string | undefined;
}

async function needlesIn(
  reader: ObjectReader,
  matcher: Matcher,
  ids: Iterable<string>,
): Promise<Map<string, Set<string>>> {
  const found = new Map<string, Set<string>>();
  const read = (id: string) =>
    reader.stream(
      id,
      "blob",
      matcher.streaming((needle) => found.set(id, (found.get(id) ?? new Set<string>()).add(needle))),
    );
  await Promise.all([...new Set(ids)].map(read));
  return found;
}

function needlesInText(matcher: Matcher, raw: string): string[] {
  const found = new Set<string>();
  matcher.search(bytesOf(raw), (needle) => found.add(needle));
  return [...found];
}

/** Drops what the base holds anyway. A filtered file vouches only for itself: its text is not stored in the clear. */
async function beyondBase(
  place: Place,
  reader: ObjectReader,
  base: Mirrored,
  suspects: Suspect[],
): Promise<Suspect[]> {
  const [plain, stored] = await Promise.all([listFiles(place, base.tree), listFiles(place, base.commit)]);
  const without = async (left: Suspect[], paths: string[]) => {
    const needles = left.flatMap(({ evidence }) => evidence ?? []);
    if (needles.length === 0) return left;
    const matcher = new Matcher([...new Set(needles)]);
    const files = paths.flatMap((path) => {
      const entry = plain.get(path);
      return entry && !isGitlink(entry)
        ? [{ path, id: idOf(entry), isPublic: entry === stored.get(path) }]
        : [];
    });
    const found = await needlesIn(
      reader,
      matcher,
      files.map(({ id }) => id),
    );
    const held = new Set<string>();
    for (const { path, id, isPublic } of files) {
      for (const text of [id, ...(found.get(id) ?? [])]) held.add(isPublic ? text : `${path}\0${text}`);
      for (const text of needlesInText(matcher, path)) held.add(text);
    }
    return left.filter(
      ({ path, evidence }) => !evidence || !(held.has(evidence) || held.has(`${path}\0${evidence}`)),
    );
  };
  // Mostly it is the changed file itself that held the text, and then the rest need not be read.
  const changed = [...new Set(suspects.flatMap(({ path }) => path ?? []))];
  return without(await without(suspects, changed), [...plain.keys()]);
}

/** Everything carried that these commits hold. `reader` and `place` must have only verified objects. */
export async function scan(
  { place, reader }: { place: Place; reader: ObjectReader },
  secrets: Secrets,
  base: Mirrored,
  additions: Addition[],
): Promise<Hit[]> {
  const { matcher, origins } = secrets;
  const { isCarried } = omhPaths(secrets.carried);
  const wholeFiles = secrets.wholeFiles(base.commit);
  const ids = additions.flatMap(({ files }) => files.map(({ entry }) => idOf(entry)));
  const found = await needlesIn(reader, matcher, origins.size > 0 ? ids : []);
  const suspects = additions.flatMap(({ label, message, files }) => {
    const each = (needles: Iterable<string>, where: Hit["where"], path?: string): Suspect[] =>
      [...needles].map((needle) => ({
        ...(origins.get(needle) as Origin),
        label,
        where,
        path,
        evidence: needle,
      }));
    const inFiles = files.flatMap(({ path, entry }): Suspect[] => {
      const at = { label, path, where: "content" } as const;
      if (isCarried(path)) return [{ ...at, what: "a carried file", clearedBy: "", evidence: undefined }];
      const whole = wholeFiles.get(idOf(entry));
      return [
        ...(whole ? [{ ...at, ...whole, evidence: idOf(entry) }] : []),
        ...each(found.get(idOf(entry)) ?? [], "content", path),
        ...each(needlesInText(matcher, path), "name", path),
      ];
    });
    return [...inFiles, ...each(needlesInText(matcher, message), "message")];
  });
  const hits = suspects.length === 0 ? [] : await beyondBase(place, reader, base, suspects);
  return hits.map(({ evidence: _, ...hit }) => hit);
}
