import { allDone } from "../../core/all-done.ts";
import type { Session } from "../../core/session.ts";
import { usersObjects } from "../../git/layout.ts";
import { GitError, git, gitLines, lines, startGit } from "../../git/run.ts";
import type { ObjectStore, Scratch } from "../../git/scratch.ts";
import { listObjects, missingFrom, not, packInto, release } from "../../git/transfer.ts";
import { looseSizes } from "../../git/untrusted-objects.ts";
import { readGiven } from "../../workspace/history/given.ts";
import { asDamage } from "../capture/damage.ts";

/** Where objects wait until they have passed. Only omh writes there, so what was checked is what enters. */

const LARGE_BYTES = 1 << 20;

/** The large loose blobs that zlib could not shrink. Trying again would take most of a harvest's time. */
async function incompressible(session: Session, from: ObjectStore, ids: string[]): Promise<Set<string>> {
  const large = looseSizes(session, ids).filter(([, bytes]) => bytes > LARGE_BYTES);
  if (large.length === 0) return new Set();
  const sizes = await gitLines(from, ["cat-file", "--batch-check=%(objectsize)", "--buffer"], {
    input: lines(large.map(([id]) => id)),
  });
  return new Set(large.filter(([, bytes], at) => bytes > 0.97 * Number(sizes[at])).map(([id]) => id));
}

/** Each object gets the id that its content really has, and must be one that git would accept from a stranger. */
async function transfer(
  from: ObjectStore,
  to: ObjectStore,
  ids: string[],
  check: string,
  flags: string[] = [],
): Promise<void> {
  if (ids.length === 0) return;
  const args = ["pack-objects", "-q", "--stdout", "--window=0", "--delta-base-offset", ...flags];
  const pack = startGit(from, args, { input: lines(ids) });
  await allDone([pack.done, git(to, ["index-pack", "--stdin", check], { input: pack.child.stdout })]);
}

/** A fetch that has begun. */
export interface Fetching {
  tip: string;
  quarantine: Promise<ObjectStore>;
}

/**
 * Fetches a commit from a store that may hold the sandbox's objects. The store that it returns has all that the
 * commit needs and that the sandbox was not given, and none of those names any other object of the user's.
 * `below` must be of that commit or of one that it descends from.
 */
export async function fetchIntoQuarantine(
  scratch: Scratch,
  from: ObjectStore,
  tip: string,
  below?: Fetching,
): Promise<ObjectStore> {
  if (below?.tip === tip) return below.quarantine;
  const { session } = scratch;
  const { tips, isPartial } = readGiven(session);
  const quarantine = scratch.given();
  if (below) release(await below.quarantine, quarantine.objects);
  // A partial clone's trees name files that nobody here has.
  const check = isPartial ? "--fsck-objects" : "--strict";
  try {
    const ids = await listObjects(from, [tip, ...not(below ? [...tips, below.tip] : tips)]);
    const dense = await incompressible(session, from, ids);
    await transfer(from, quarantine, [...dense], check, ["--compression=0"]);
    await transfer(
      from,
      quarantine,
      ids.filter((id) => !dense.has(id)),
      check,
    );
  } catch (error) {
    asDamage(session, error);
  }
  return quarantine;
}

/**
 * Proves that the user's repository, with the quarantine, will have all that `tip` needs beyond the commits that
 * its refs hold. What it once gave the sandbox and has since pruned is returned in another store.
 */
export async function completeFor(
  scratch: Scratch,
  quarantine: ObjectStore,
  tip: string,
  held: string[],
): Promise<ObjectStore | undefined> {
  const { session } = scratch;
  const range = [tip, ...not(held)];
  // A store lends its own alternates too, so the quarantine's files are linked into one that has only the user's.
  const afterwards = scratch.store([usersObjects(session)]);
  release(quarantine, afterwards.objects);
  try {
    await listObjects(afterwards, range, ["--quiet"]);
    return undefined;
  } catch (error) {
    if (!(error instanceof GitError)) throw error;
  }
  const store = scratch.besideUsers(quarantine);
  try {
    const flags = readGiven(session).isPartial ? ["--missing=allow-any"] : [];
    await packInto(store, await missingFrom(afterwards, await listObjects(store, range, flags)));
  } catch (error) {
    asDamage(session, error);
  }
  return store;
}
