import { nulSeparated } from "./raw.ts";
import { type GitLocation, git, gitFields } from "./run.ts";
import type { ObjectStore, Scratch } from "./scratch.ts";

/** A file's mode and object id, as in `100644 1a2b…`. Undefined is no file. */
export type Entry = string | undefined;

export interface Change {
  /** A raw string. */
  path: string;
  before: Entry;
  after: Entry;
}

export type Edit = Pick<Change, "path" | "after">;

export const modeOf = (entry: string): string => entry.slice(0, entry.indexOf(" "));
export const idOf = (entry: string): string => entry.slice(entry.indexOf(" ") + 1);
export const isGitlink = (entry: Entry): boolean => entry?.startsWith("160000") ?? false;
export const isRegular = (entry: Entry): entry is string => entry?.startsWith("100") ?? false;

export const RAW_DIFF = ["-r", "-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none"];

export function changeOf(header: string, path: string): Change {
  const [oldMode, newMode, oldId, newId] = header.slice(header.indexOf(":") + 1).split(" ");
  const entry = (mode?: string, id?: string) => (mode === "000000" ? undefined : `${mode} ${id}`);
  return { path, before: entry(oldMode, oldId), after: entry(newMode, newId) };
}

export const changesIn = (fields: string[]): Change[] =>
  fields.flatMap((field, at) => (at % 2 === 0 ? changeOf(field, fields[at + 1] ?? "") : []));

export const pathsOf = (changes: readonly { path: string }[]): string[] => changes.map(({ path }) => path);

export async function diffTrees(place: GitLocation, from: string, to: string): Promise<Change[]> {
  return from === to ? [] : changesIn(await gitFields(place, ["diff-tree", ...RAW_DIFF, from, to]));
}

/** Every file below a tree, by raw path. */
export async function listFiles(place: GitLocation, tree: string): Promise<Map<string, string>> {
  const fields = await gitFields(place, ["ls-tree", "-r", "-z", "--full-tree", tree]);
  return new Map(
    fields.map((field) => {
      const tab = field.indexOf("\t");
      return [field.slice(tab + 1), field.slice(0, tab).replace(/ \w+ /, " ")];
    }),
  );
}

/** The lines with which `update-index --index-info` makes these edits. `likeId` is any id of the repository. */
export function indexLines(edits: readonly Edit[], likeId: string): string[] {
  const gone = `0 ${"0".repeat(likeId.length)}`;
  const removalsFirst = edits.toSorted(
    (one, other) => Number(Boolean(one.after)) - Number(Boolean(other.after)),
  );
  return removalsFirst.map(({ path, after = gone }) => `${after}\t${path}`);
}

export async function addToIndex(place: GitLocation, entries: readonly string[]): Promise<void> {
  if (entries.length === 0) return;
  await git(place, ["update-index", "-z", "--replace", "--index-info"], { input: nulSeparated(entries) });
}

/** `tree` with these files set or removed. A file replaces whatever is in its way. */
export async function editTree(
  scratch: Scratch,
  store: ObjectStore,
  tree: string,
  edits: readonly Edit[],
): Promise<string> {
  if (edits.length === 0) return tree;
  const place = { ...store, index: scratch.path() };
  await git(place, ["read-tree", tree]);
  await addToIndex(place, indexLines(edits, tree));
  return writeTree(place);
}

/** A partial clone lacks the files that it does not show. */
export const writeTree = (place: GitLocation): Promise<string> => git(place, ["write-tree", "--missing-ok"]);
