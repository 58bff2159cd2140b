import { type Commit, IF_PRESENT, listCommits, readCommits, subjectOf } from "../../git/commits.ts";
import type { Ledger } from "../../git/ledger.ts";
import type { GitLocation } from "../../git/run.ts";
import { not } from "../../git/transfer.ts";

/** The commits that a branch would lose by moving to another, by whose they are. */
export interface Dropped {
  /** The session's, which it may replace. */
  own: string[];
  /** Trunk's, which trunk keeps, and those of which `sync --rebase` made a copy. */
  spare: string[];
  /** Somebody else's. They are never dropped. */
  foreign: string[];
}

export const NONE_DROPPED: Dropped = { own: [], spare: [], foreign: [] };

export const countDropped = ({ own, spare, foreign }: Dropped): number =>
  own.length + spare.length + foreign.length;

/** What a rebase leaves unchanged in a commit. */
const authorship = (commit: Commit) => `${commit.author} ${subjectOf(commit)}`;

async function withoutRebased(
  place: GitLocation,
  ledger: Ledger,
  from: string,
  to: string,
  foreign: string[],
) {
  const rebased = foreign.filter((id) => ledger.rebased.includes(id));
  if (rebased.length === 0) return foreign;
  const originals = await readCommits(place, ["--no-walk", ...rebased]);
  const copies = new Set((await readCommits(place, [to, `^${from}`])).map(authorship));
  // A rebase leaves merges out.
  const replayed = originals.filter((commit) => commit.parents.length > 1 || copies.has(authorship(commit)));
  return foreign.filter((id) => !replayed.some((commit) => commit.id === id));
}

/** `left` is where omh last left that branch: whatever has been put on it since is somebody's wish, even trunk's commits. */
export async function findDropped(
  place: GitLocation,
  ledger: Ledger,
  from: string,
  to: string,
  left = ledger.tip,
): Promise<Dropped> {
  if (from === to) return NONE_DROPPED;
  const all = await listCommits(place, [from, `^${to}`]);
  const ours = new Set(all.length > 0 ? ledger.own : []);
  const own = all.filter((id) => ours.has(id));
  if (own.length === all.length) return { ...NONE_DROPPED, own };

  const [notTrunks, added] = await Promise.all([
    listCommits(place, [from, `^${to}`, ...not(ledger.upstream)], [IF_PRESENT]),
    from === left ? [] : listCommits(place, [from, `^${to}`, `^${left}`], [IF_PRESENT]),
  ]);
  const others = [...new Set([...notTrunks, ...added])].filter((id) => !ours.has(id));
  const foreign = new Set(await withoutRebased(place, ledger, from, to, others));
  return { own, spare: all.filter((id) => !ours.has(id) && !foreign.has(id)), foreign: [...foreign] };
}
