import { hash } from "node:crypto";
import { type Change, idOf, isRegular, listFiles, pathsOf } from "../../git/changes.ts";
import type { GitConfig } from "../../git/config.ts";
import { hasFilters, isKnownPlain, isKnownStored } from "../../git/filters/table.ts";
import { Filters } from "../../git/filters/user-filters.ts";
import { usersObjects } from "../../git/layout.ts";
import { hashNameOf } from "../../git/objects.ts";
import type { Scratch } from "../../git/scratch.ts";
import { typesOf } from "../../git/transfer.ts";

/** The new files that must not land as they are, because the user's filters store them in another form. */
export interface Plaintext {
  filters: Filters;
  /** Whether this change puts plain bytes at a filtered path. */
  needsCleaning(change: Change): boolean;
  /** Raw paths with no filter, at which there is a whole filtered file in the clear. */
  copies: string[];
}

/** `trusted` are the user's commits whose attributes count. The agent's never do. */
export async function findPlaintext(
  scratch: Scratch,
  config: GitConfig,
  trusted: string[],
  changes: Change[],
): Promise<Plaintext> {
  const { session } = scratch;
  const files = changes.flatMap(({ path, after }) => (isRegular(after) ? { path, id: idOf(after) } : []));
  const filtersOf = (paths: string[]) => Filters.of(scratch, config, trusted, [...new Set(paths)]);
  const filters = await filtersOf(pathsOf(files));
  const filtered = files.filter(({ path, id }) => filters.names.has(path) && !isKnownStored(session, id));
  const copied = hasFilters(session)
    ? files.filter(({ path, id }) => !filters.names.has(path) && isKnownPlain(session, id))
    : [];
  const held = await typesOf(
    scratch.store([usersObjects(session)]),
    [...filtered, ...copied].map(({ id }) => id),
  );

  // A blob that the user's repository has may be an earlier stored version, which must not be encrypted twice.
  const stored = new Set(filtered.map(({ id }) => id).filter((id) => held.has(id)));
  for (const commit of stored.size > 0 ? trusted : []) {
    const holders = [...(await listFiles(scratch.store(), commit))].filter(([, entry]) =>
      stored.has(idOf(entry)),
    );
    const { names } = await filtersOf(holders.map(([path]) => path));
    for (const [path, entry] of holders) if (!names.has(path)) stored.delete(idOf(entry));
  }
  const plain = new Set(filtered.filter(({ id }) => !stored.has(id)).map(({ path, id }) => `${id} ${path}`));
  return {
    filters,
    needsCleaning: ({ path, after }) => isRegular(after) && plain.has(`${idOf(after)} ${path}`),
    copies: [...new Set(pathsOf(copied.filter(({ id }) => !held.has(id) && !isEmptyBlob(id))))],
  };
}

const isEmptyBlob = (id: string) => id === hash(hashNameOf(id), "blob 0\0");
