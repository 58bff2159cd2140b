import { type Edit, idOf, isGitlink, listFiles } from "../git/changes.ts";
import type { Commit } from "../git/commits.ts";
import { plainEdits } from "../git/filters/table.ts";
import { type ObjectReader, withReader } from "../git/object-reader.ts";
import { bytesOf } from "../git/raw.ts";
import type { ObjectStore, Scratch } from "../git/scratch.ts";
import { missingFrom } from "../git/transfer.ts";
import { Matcher } from "./matcher.ts";
import { type Origin, omhPaths, type Secrets } from "./secrets.ts";

/** What one new commit would add to the user's repository. Paths and the message are raw strings. */
export interface Addition {
  label: string;
  commit: string;
  message: string;
  files: { path: string; entry: string }[];
}

/** Names and addresses land with a commit too. The user's own is on all of them, whatever else holds it. */
export function additionOf(commit: Commit, label: string, changes: Edit[], user: string): Addition {
  const undated = (ident: string) => ident.replace(/>[^>]*$/, ">");
  const people = [commit.author, commit.committer].map(undated).filter((person) => person !== undated(user));
  return {
    label,
    commit: commit.id,
    message: [commit.message, ...people].join("\n"),
    files: changes.flatMap(({ path, after }) => (after && !isGitlink(after) ? { path, entry: after } : [])),
  };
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

/** A commit lands with its id, and so with headers that no log shows, such as the text of a tag that it merged. */
async function otherHeaders(reader: ObjectReader, commit: string): Promise<string> {
  const [headers = ""] = (await reader.read(commit, "commit")).toString("latin1").split("\n\n", 1);
  return headers
    .replace(/^tree \w+\n(parent \w+\n)*author [^\n]*\ncommitter [^\n]*/, "")
    .replaceAll("\n ", "\n");
}

/** Drops what the base holds anyway. A filtered file vouches only for itself: its text is not stored in the clear. */
async function beyondBase(
  scratch: Scratch,
  store: ObjectStore,
  reader: ObjectReader,
  base: string,
  suspects: Suspect[],
): Promise<Suspect[]> {
  if (suspects.length === 0) return [];
  const stored = await listFiles(store, base);
  const changed = [...new Set(suspects.flatMap(({ path }) => path ?? []))];
  const filtered = await plainEdits(
    scratch,
    store,
    changed.map((path) => ({ path, after: stored.get(path) })),
  );
  // A partial clone lacks the files that it does not show.
  const absent = new Set(
    await missingFrom(store, [...stored.values()].filter((entry) => !isGitlink(entry)).map(idOf)),
  );
  const plain = new Map([...stored].filter(([, entry]) => !absent.has(idOf(entry))));
  for (const { path, after = "" } of filtered) plain.set(path, after);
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
  return without(await without(suspects, changed), [...plain.keys()]);
}

async function findSuspects(
  reader: ObjectReader,
  secrets: Secrets,
  likeId: string,
  additions: Addition[],
): Promise<Suspect[]> {
  const { matcher, origins } = secrets;
  const { isCarried } = omhPaths(secrets.carried);
  const wholeFiles = secrets.wholeFiles(likeId);
  const ids = additions.flatMap(({ files }) => files.map(({ entry }) => idOf(entry)));
  const found = await needlesIn(reader, matcher, origins.size > 0 ? ids : []);
  const headers = await Promise.all(
    origins.size > 0 ? additions.map(({ commit }) => otherHeaders(reader, commit)) : [],
  );
  return additions.flatMap(({ label, message, files }, index) => {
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
    return [...inFiles, ...each(needlesInText(matcher, `${message}\n${headers[index] ?? ""}`), "message")];
  });
}

/** Everything carried that these commits hold and none of the `bases` does. `store` must have only verified objects. */
export function scan(
  scratch: Scratch,
  store: ObjectStore,
  secrets: Secrets,
  bases: string[],
  additions: Addition[],
): Promise<Hit[]> {
  return withReader(store, async (reader) => {
    let suspects = await findSuspects(reader, secrets, bases[0] ?? "", additions);
    for (const base of bases) suspects = await beyondBase(scratch, store, reader, base, suspects);
    return suspects.map(({ evidence: _, ...hit }) => hit);
  });
}
