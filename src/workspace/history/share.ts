import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { readText, removeFile } from "../../core/files.ts";
import type { Session } from "../../core/session.ts";
import { listCommits, mergeBase } from "../../git/commits.ts";
import { historyOf } from "../../git/layout.ts";
import { union } from "../../git/ledger.ts";
import { lines } from "../../git/run.ts";
import type { Scratch } from "../../git/scratch.ts";
import { listObjects, missingFrom, not, packInto, release, typesOf } from "../../git/transfer.ts";
import { withLock } from "../../home/lock.ts";
import { writeNames } from "../sandbox-repo/write-names.ts";
import { findGiven, type Given, pendingMarker, readGiven, writeGiven } from "./given.ts";
import { commitsIn, type Names, reachedTags } from "./names.ts";
import { linkCommit, linkHistory } from "./pool.ts";

/** Giving a sandbox the user's commits, and the names for them. */

/** Packing more than this would keep the user waiting, so it is done while the agent starts. */
const MOST_AT_LAUNCH = 200;

const withHistoryLock = <T>({ container }: Session, work: () => Promise<T>) =>
  withLock(`history-${container}`, work);

/** Packs those of the user's objects that the sandbox lacks, for it alone. */
export async function giveMissing(scratch: Scratch, ids: string[]): Promise<void> {
  const missing = await missingFrom(scratch.given(), ids);
  if (missing.length === 0) return;
  const store = scratch.store();
  await packInto(store, missing);
  release(store, historyOf(scratch.session, "objects"));
}

/** A partial clone gives what it has. */
export async function giveRange(scratch: Scratch, range: string[], shallow: string[] = []): Promise<void> {
  const file = join(scratch.folder({ shallow: lines(shallow) }), "shallow");
  await giveMissing(
    scratch,
    await listObjects({ ...scratch.store(), shallow: file }, range, ["--missing=allow-any"]),
  );
}

const usersShallow = ({ repo }: Session) => readText(join(repo.commonDir, "shallow"))?.match(/\w+/g) ?? [];

async function presentAmong(scratch: Scratch, commits: string[]): Promise<string[]> {
  return commits.length === 0 ? [] : [...(await typesOf(scratch.given(), commits)).keys()];
}

/** A shallow clone grows back to where `tips` parted from what it has, which a merge needs, and no further. */
async function deepen(scratch: Scratch, given: Given, tips: string[]): Promise<string[]> {
  const store = scratch.store();
  const all = [...given.tips, ...tips];
  const forks = await Promise.all(
    tips.map(async (tip) => (await mergeBase(store, tip, ...given.tips)) ?? tip),
  );
  const floors = union(given.shallow, forks);
  const oldest = await Promise.all(
    floors.map(async (floor) => {
      const others = floors.filter((other) => other !== floor);
      const below = await Promise.all(
        others.map(async (other) => (await mergeBase(store, floor, other)) === other),
      );
      return below.includes(true) ? [] : [`^${floor}^@`];
    }),
  );
  const rows = (await listCommits(store, [...all, ...oldest.flat()], ["--parents"])).map((row) =>
    row.split(" "),
  );
  const inside = new Set(rows.map(([id]) => id));
  const cut = new Set(usersShallow(scratch.session));
  const shallow = rows.flatMap(([id = "", ...parents]) =>
    cut.has(id) || parents.some((parent) => !inside.has(parent)) ? id : [],
  );
  await giveRange(scratch, all, shallow);
  return shallow;
}

async function giveNames(scratch: Scratch, given: Given, branches: Names): Promise<Given> {
  // Nothing here says which tags the remote has.
  const tags = given.isPublic ? {} : await reachedTags(scratch);
  const fresh = Object.entries(tags).flatMap(([name, id]) => (given.names[name] === id ? [] : id));
  if (fresh.length > 0) await giveMissing(scratch, fresh);
  const names = { ...branches, ...tags };
  // The objects must be readable before any ref names them.
  writeGiven(scratch.session, given);
  const done = {
    ...given,
    pending: undefined,
    names: { ...given.names, ...writeNames(scratch.session, names, given.names) },
  };
  writeGiven(scratch.session, done);
  return done;
}

/** Gives all that `tips` reach. False means that over `most` commits had to be packed, and nothing was given. */
async function giveWhole(scratch: Scratch, given: Given, tips: string[], most?: number): Promise<boolean> {
  const { session } = scratch;
  if (!given.isPartial) return linkHistory(scratch, historyOf(session, "objects"), tips, most);
  // A partial clone's objects change as it fetches, so its packs cannot be shared.
  if (most && (await listCommits(scratch.store(), tips, [`--max-count=${most + 1}`])).length > most)
    return false;
  await giveRange(scratch, tips, usersShallow(session));
  return true;
}

async function withWholeHistory(
  scratch: Scratch,
  given: Given,
  tips: string[],
  names: Names,
): Promise<Given> {
  const shallow = await presentAmong(scratch, usersShallow(scratch.session));
  return giveNames(scratch, { ...given, tips: union(given.tips, tips), shallow }, names);
}

export type FirstShare = Pick<Given, "history" | "isPublic" | "isPartial" | "getsCopies"> & {
  commit: string;
  names: Names;
  /** Whether somebody is waiting for a prompt, so that a long history is left to `completeHistory`. */
  mayDefer: boolean;
};

export async function shareFirst(
  scratch: Scratch,
  { commit, names, mayDefer, ...kind }: FirstShare,
): Promise<Given> {
  const { session } = scratch;
  const nothing: Given = { ...kind, tips: [], shallow: [], names: {} };
  const tips = union(commitsIn(names), [commit]);
  if (
    kind.history === "trunk" &&
    (await giveWhole(scratch, nothing, tips, mayDefer ? MOST_AT_LAUNCH : undefined))
  )
    return withWholeHistory(scratch, nothing, tips, names);

  if (kind.isPartial) await giveRange(scratch, [commit], [commit]);
  else await linkCommit(scratch, historyOf(session, "objects"), commit);
  const given = { ...nothing, tips: [commit], shallow: [commit] };
  if (kind.history === "none") return giveNames(scratch, given, namesAmong(names, [commit]));
  writeGiven(session, { ...given, pending: names });
  return { ...given, pending: names };
}

function namesAmong(names: Names, commits: string[]): Names {
  const isAmong = (value: string) => commits.includes(names[value.replace("ref: ", "")] ?? value);
  return Object.fromEntries(Object.entries(names).filter(([, value]) => isAmong(value)));
}

/** Gives the sandbox the history that its launch did not wait for, if it still lacks that. */
export async function completeHistory(scratch: Scratch): Promise<void> {
  const { session } = scratch;
  const wanted = findGiven(session);
  if (!wanted?.pending) return;
  // A branch may have been rewritten and pruned since the launch.
  const tips = [
    ...(await typesOf(scratch.store(), union(commitsIn(wanted.pending), wanted.tips.slice(0, 1)))).keys(),
  ];
  // Meanwhile another process may finish it, or the session's id may pass to a new one.
  const isStillWanted = () => {
    const now = findGiven(session);
    return now?.tips[0] === wanted.tips[0] && isDeepStrictEqual(now?.pending, wanted.pending);
  };
  // One at a time, so that the second of two new sessions finds the first one's pack.
  const pack = async () => isStillWanted() && giveWhole(scratch, wanted, tips);
  await withLock(`pack-${session.repo.key}`, pack, { waitMs: 3_600_000 });
  await withHistoryLock(session, async () => {
    const given = readGiven(session);
    if (!given.pending || !isStillWanted()) return;
    await withWholeHistory(scratch, given, tips, namesAmong(given.pending, tips));
    removeFile(pendingMarker(session));
  });
}

/** Gives the sandbox more commits: `shared` are those that other sessions may want too. No ref changes. */
export async function shareCommits(scratch: Scratch, shared: string[], own: string[] = []): Promise<void> {
  const { session } = scratch;
  await completeHistory(scratch);
  await withHistoryLock(session, async () => {
    const given = readGiven(session);
    const isNew = (tip: string) => !given.tips.includes(tip);
    const tips = union(shared, own).filter(isNew);
    if (tips.length === 0) return;
    let { shallow } = given;
    if (given.history === "none") shallow = await deepen(scratch, given, tips);
    else {
      const pooled = given.isPartial || given.getsCopies ? [] : shared.filter(isNew);
      if (pooled.length > 0) await giveWhole(scratch, given, pooled);
      shallow = union(shallow, usersShallow(session));
      const rest = tips.filter((tip) => !pooled.includes(tip));
      if (rest.length > 0) await giveRange(scratch, [...rest, ...not([...given.tips, ...pooled])], shallow);
      shallow = await presentAmong(scratch, shallow);
    }
    writeGiven(session, { ...given, tips: union(given.tips, tips), shallow });
  });
}

/** Moves the sandbox's names for the user's branches, as a fetch would, and adds new tags. */
export async function shareNames(scratch: Scratch, names: Names): Promise<void> {
  await withHistoryLock(scratch.session, () => {
    const given = readGiven(scratch.session);
    return giveNames(scratch, given, namesAmong(names, given.tips));
  });
}

/** Notes a commit that has landed, and whose objects the sandbox has been given. The next landing starts from there. */
export function noteLanded(session: Session, tip: string, parents: string[]): Promise<void> {
  return withHistoryLock(session, async () => {
    const given = readGiven(session);
    const kept = given.tips.filter((each, at) => at === 0 || !parents.includes(each));
    writeGiven(session, { ...given, tips: union(kept, [tip]) });
  });
}
