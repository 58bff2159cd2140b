import type { Session } from "../core/session.ts";
import {
  ancestry,
  boundaryOf,
  type Commit,
  IF_PRESENT,
  independent,
  listCommits,
  readCommits,
} from "../git/commits.ts";
import { type Ledger, union } from "../git/ledger.ts";
import { type GitLocation, gitLines, lines } from "../git/run.ts";
import { not } from "../git/transfer.ts";
import { readGiven } from "../workspace/history/given.ts";
import { leftBehind, readSandboxRefs } from "../workspace/sandbox-repo/refs.ts";

/** The sandbox's commits, beside the branch's. Every `place` here has both the sandbox's objects and the user's. */

export interface Numbered extends Commit {
  /** As `s log` shows it. */
  number: number;
  isLanded: boolean;
}

export interface History {
  /** All that the session has beyond its base, each after its parents. */
  commits: Numbered[];
  /** Those of the agent's that the branch lacks. */
  pending: Numbered[];
}

/** The commits whose history is not the session's work. */
export const basesOf = ({ bases, upstream }: Ledger): string[] => union(bases, upstream);

/** The range of the commits that landing `tip` would add to the branch, and that are the agent's. */
export const pendingRange = (ledger: Ledger, branch: string, tip: string): string[] => [
  tip,
  ...not(union([branch], basesOf(ledger), ledger.foreign)),
];

/** From 1, in their order, but a commit that a selection has moved keeps the number by which it was chosen. */
function numbered(commits: Commit[], { numbers }: Ledger): (Commit & { number: number })[] {
  const taken = new Set(commits.map(({ id }) => numbers[id]));
  let last = 0;
  const next = () => {
    while (taken.has(++last));
    return last;
  };
  return commits.map((commit) => ({ ...commit, number: numbers[commit.id] ?? next() }));
}

export async function readHistory(
  place: GitLocation,
  ledger: Ledger,
  branch: string,
  head: string,
): Promise<History> {
  const bases = basesOf(ledger);
  const all = bases.includes(head) ? [] : await readCommits(place, [IF_PRESENT, head, ...not(bases)]);
  const reachedBy = async (tips: string[]) => {
    const outside = tips.filter((tip) => !bases.includes(tip));
    if (all.length === 0 || outside.every((tip) => all.some(({ id }) => id === tip)))
      return ancestry(all, outside);
    const beyond = new Set(await listCommits(place, [head, ...not([...tips, ...bases])], [IF_PRESENT]));
    return new Set(all.map(({ id }) => id).filter((id) => !beyond.has(id)));
  };
  const [landed, foreign] = await Promise.all([reachedBy([branch]), reachedBy(ledger.foreign)]);
  const own = new Set(foreign.size > 0 ? ledger.own : []);
  const commits = numbered(all, ledger).map((commit) => ({ ...commit, isLanded: landed.has(commit.id) }));
  return {
    commits,
    pending: commits.filter(({ id, isLanded }) => !isLanded && (!foreign.has(id) || own.has(id))),
  };
}

/** The commit of the base that the sandbox's history is built on. */
export async function forkOf(
  place: GitLocation,
  ledger: Ledger,
  { commits }: History,
  head: string,
): Promise<string> {
  const forks = await independent(place, boundaryOf(commits, head));
  return forks.find((commit) => commit === ledger.base.commit) ?? forks.at(-1) ?? ledger.base.commit;
}

export interface Aside {
  /** A ref's full name, a stash, or the id of a commit that was left on a detached HEAD. */
  name: string;
  commit: string;
  /** Whether only the reflog or a tag remembers it. */
  isStranded: boolean;
}

/** Where the sandbox holds commits that none of `held` reaches. */
export async function readAsides(
  session: Session,
  place: GitLocation,
  ledger: Ledger,
  held: string[],
): Promise<Aside[]> {
  const { names } = readGiven(session);
  const safe = union(held, basesOf(ledger), ledger.superseded, ledger.foreign);
  const left = leftBehind(session).map((id) => [id, id] as const);
  const named = [...readSandboxRefs(session), ...left].filter(
    ([name, id]) => names[name] !== id && !safe.includes(id),
  );
  if (named.length === 0) return [];
  const peeled = await gitLines(place, ["cat-file", "--batch-check=%(objectname)", "--buffer"], {
    input: lines(named.map(([, id]) => `${id}^{commit}`)),
  });
  const tips = named
    .map(([name, id], at) => ({
      name,
      commit: peeled[at] ?? "",
      isStranded: name === id || name.startsWith("refs/tags/"),
    }))
    .filter(({ commit }) => !commit.endsWith(" missing"));
  const outside = async (more: string[]) =>
    new Set(
      await listCommits(
        place,
        [...tips.map(({ commit }) => commit), ...not([...safe, ...more])],
        [IF_PRESENT],
      ),
    );
  const branches = tips.filter(({ name, isStranded }) => !isStranded && !name.startsWith("stash@"));
  const [unheld, unreached] = await Promise.all([outside([]), outside(branches.map(({ commit }) => commit))]);
  return tips.filter(({ commit, isStranded }) => (isStranded ? unreached : unheld).has(commit));
}
