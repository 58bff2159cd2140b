import { availableParallelism } from "node:os";
import { allDone } from "../core/all-done.ts";
import { type Change, changeOf, RAW_DIFF } from "./changes.ts";
import type { NewCommit } from "./objects.ts";
import { GitError, type GitLocation, git, gitFields, gitLines, lines, PATIENCE_MS } from "./run.ts";

export interface Commit extends NewCommit {
  id: string;
}

type Link = Pick<Commit, "id" | "parents">;

/** What a commit changes in one of its parents: by default, the first. */
export type ChangesOf = (commit: Link, parent?: number) => Change[];

export const subjectOf = ({ message }: Pick<Commit, "message">): string =>
  message.trimStart().split("\n")[0] ?? "";

/** The seconds and zone that end an author or a committer. */
export const dateIn = (ident: string): string => ident.slice(ident.lastIndexOf(">") + 2);

/** For a range with commits that omh noted earlier, which may have been pruned since. */
export const IF_PRESENT = "--ignore-missing";

/** Oldest first. */
export async function readCommits(place: GitLocation, range: string[]): Promise<Commit[]> {
  const format = "--format=%H %T %P%n%an <%ae> %ad%n%cn <%ce> %cd%n%B";
  const flags = range.filter((word) => word.startsWith("-"));
  const args = ["log", "-z", "--topo-order", "--reverse", "--date=raw", format, ...flags, "--stdin", "--"];
  const input = lines(range.filter((word) => !word.startsWith("-")));
  return (await gitFields(place, args, { input, timeoutMs: PATIENCE_MS })).map((field) => {
    const [, ids = "", author = "", committer = "", message = ""] =
      /^([^\n]*)\n([^\n]*)\n([^\n]*)\n(.*)$/s.exec(field) ?? [];
    const [id = "", tree = "", ...parents] = ids.trim().split(" ");
    return { id, tree, parents, author, committer, message };
  });
}

/** The ids of a range's commits, the newest first. */
export function listCommits(place: GitLocation, range: string[], flags: string[] = []): Promise<string[]> {
  return gitLines(place, ["rev-list", ...flags, "--stdin"], { input: lines(range), timeoutMs: PATIENCE_MS });
}

export const treeOf = (place: GitLocation, commit: string): Promise<string> =>
  git(place, ["rev-parse", "--verify", `${commit}^{tree}`], { timeoutMs: PATIENCE_MS });

/** Where `commit` parted from all the others. */
export async function mergeBase(
  place: GitLocation,
  commit: string,
  ...others: string[]
): Promise<string | undefined> {
  return (await git(place, ["merge-base", commit, ...others], { allow: [1] })) || undefined;
}

/** Those that none of the others descends from, in their order. */
export async function independent(place: GitLocation, commits: string[]): Promise<string[]> {
  const distinct = [...new Set(commits)];
  if (distinct.length < 2) return distinct;
  const kept = await gitLines(place, ["merge-base", "--independent", ...distinct]);
  return distinct.filter((commit) => kept.includes(commit));
}

/** The ids of `from` and of all in `commits`, which are oldest first, that they descend from. */
export function ancestry(commits: readonly Link[], from: string[]): Set<string> {
  const reached = new Set(from);
  for (const { id, parents } of commits.toReversed()) {
    if (reached.has(id)) for (const parent of parents) reached.add(parent);
  }
  return reached;
}

/** The commits that these are built on, beginning with the one that the first parents of `head` lead to. */
export function boundaryOf(commits: readonly Link[], head: string): string[] {
  const parentsOf = new Map(commits.map(({ id, parents }) => [id, parents]));
  let first: string | undefined = head;
  while (first && parentsOf.has(first)) first = parentsOf.get(first)?.[0];
  const outside = commits.flatMap(({ parents }) => parents).filter((id) => !parentsOf.has(id));
  return [...new Set([...(first ? [first] : []), ...outside])];
}

const DIFFS_A_PROCESS = 250;

async function diffEach(place: GitLocation, pairs: string[]): Promise<[string, Change[]][]> {
  const args = ["diff-tree", "--stdin", "--root", "--always", ...RAW_DIFF];
  const fields = await gitFields(place, args, { input: lines(pairs), timeoutMs: PATIENCE_MS });
  let at = 0;
  return pairs.map((pair) => {
    const id = fields[at++];
    if (!id || !pair.startsWith(id)) throw new GitError("diff-tree", `the commit ${pair} could not be read`);
    const changes: Change[] = [];
    while (fields[at]?.startsWith(":")) changes.push(changeOf(fields[at++] as string, fields[at++] ?? ""));
    return [pair, changes];
  });
}

/** A long history is shared among the processors. */
export async function readChanges(place: GitLocation, commits: readonly Link[]): Promise<ChangesOf> {
  const pairOf = ({ id, parents }: Link, at = 0) => (parents[at] ? `${id} ${parents[at]}` : id);
  const pairs = commits.flatMap((commit) =>
    Array.from({ length: commit.parents.length || 1 }, (_, at) => pairOf(commit, at)),
  );
  const size = Math.max(DIFFS_A_PROCESS, Math.ceil(pairs.length / availableParallelism()));
  const shares = Array.from({ length: Math.ceil(pairs.length / size) }, (_, at) =>
    diffEach(place, pairs.slice(at * size, (at + 1) * size)),
  );
  const changes = new Map((await allDone(shares)).flat());
  return (commit, parent) => changes.get(pairOf(commit, parent)) as Change[];
}

/** What a commit has that none of its parents has: for a merge, what was resolved or added by hand. */
export function ownChanges(commit: Link, changesOf: ChangesOf): Change[] {
  const others = commit.parents
    .slice(1)
    .map((_, at) => new Set(changesOf(commit, at + 1).map(({ path }) => path)));
  return changesOf(commit).filter(({ path }) => others.every((paths) => paths.has(path)));
}
