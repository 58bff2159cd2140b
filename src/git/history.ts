import { availableParallelism } from "node:os";
import type { Session } from "../core/session.ts";
import { allDone } from "../core/settled.ts";
import { type Change, changeOf, RAW_DIFF } from "./changes.ts";
import type { FilledLedger } from "./ledger.ts";
import { GitError, gitFields, gitLines, type Place } from "./run.ts";
import { lines } from "./scratch.ts";
import { leftBehind, readShadowRefs } from "./shadow.ts";

export interface Commit {
  id: string;
  tree: string;
  parents: string[];
  /** The author's, as seconds and a zone. */
  date: string;
  /** A raw string. */
  message: string;
}

type Link = Pick<Commit, "id" | "parents">;

export type ChangesOf = (commit: Link) => Change[];

export interface Numbered extends Commit {
  /** As `s log` shows it. A sync's own commit has none. */
  number: number | undefined;
  landedAs: string | undefined;
}

export interface History {
  head: string;
  tree: string;
  /** Everything since the seed, each after its parents. */
  commits: Numbered[];
  pending: Numbered[];
}

/** Long enough for any honest repository; a FIFO where git expects a file would block for ever. */
export const PATIENCE_MS = 120_000;

export const subjectOf = ({ message }: Pick<Commit, "message">): string =>
  message.trimStart().split("\n")[0] ?? "";

/** Oldest first. */
export async function readCommits(place: Place, range: string[]): Promise<Commit[]> {
  const args = ["log", "-z", "--topo-order", "--reverse", "--format=%H %T %P%n%ad%n%B", "--date=raw"];
  return (await gitFields(place, [...args, ...range, "--"], { timeoutMs: PATIENCE_MS })).map((field) => {
    const [, ids = "", date = "", message = ""] = /^([^\n]*)\n([^\n]*)\n(.*)$/s.exec(field) ?? [];
    const [id = "", tree = "", ...parents] = ids.trim().split(" ");
    return { id, tree, parents, date, message };
  });
}

const COMMITS_A_PROCESS = 250;

function diffEach(place: Place, commits: readonly Link[]): Promise<string[]> {
  const input = lines(commits.map(({ id, parents }) => [id, ...parents.slice(0, 1)].join(" ")));
  const args = ["diff-tree", "--stdin", "--root", "--always", ...RAW_DIFF];
  return gitFields(place, args, { input, timeoutMs: PATIENCE_MS });
}

/** What each of these commits changes in its first parent. A long history is shared among the processors. */
export async function readChanges(place: Place, commits: readonly Link[]): Promise<ChangesOf> {
  const size = Math.max(COMMITS_A_PROCESS, Math.ceil(commits.length / availableParallelism()));
  const shares = Array.from({ length: Math.ceil(commits.length / size) }, (_, at) =>
    diffEach(place, commits.slice(at * size, (at + 1) * size)),
  );
  const fields = (await allDone(shares)).flat();
  const changes = new Map<string, Change[]>();
  for (let at = 0; at < fields.length; ) {
    const own: Change[] = [];
    changes.set(fields[at++] as string, own);
    while (fields[at]?.startsWith(":")) own.push(changeOf(fields[at++] as string, fields[at++] ?? ""));
  }
  const missing = commits.find(({ id }) => !changes.has(id));
  if (missing) throw new GitError("diff-tree", `the commit ${missing.id} could not be read`);
  return ({ id }) => changes.get(id) as Change[];
}

/** A harvest looks again while the sandbox is paused, and mostly finds the same HEAD. */
const lastRead = new WeakMap<FilledLedger, History>();

export async function readHistory(view: Place, ledger: FilledLedger, head: string): Promise<History> {
  const known = lastRead.get(ledger);
  if (known?.head === head) return known;
  const { seed, markers, landed } = ledger;
  let count = 0;
  const commits = (head === seed.commit ? [] : await readCommits(view, [head, `^${seed.commit}`])).map(
    (commit): Numbered => ({
      ...commit,
      number: markers.includes(commit.id) ? undefined : ++count,
      landedAs: landed[commit.id],
    }),
  );
  const [tree = seed.tree] =
    head === seed.commit || commits.length > 0
      ? [commits.at(-1)?.tree]
      : await gitLines(view, ["rev-parse", `${head}^{tree}`]);
  const history = {
    head,
    tree,
    commits,
    pending: commits.filter(({ number, landedAs }) => number && !landedAs),
  };
  lastRead.set(ledger, history);
  return history;
}

export function reachedBy({ head, commits }: History): Set<string> {
  return new Set([head, ...commits.flatMap(({ id, parents }) => [id, ...parents])]);
}

/** The ids of `from` and of all in `commits` that they descend from. */
export function ancestry(commits: readonly Link[], from: string[]): Set<string> {
  const reached = new Set(from);
  for (const { id, parents } of commits.toReversed()) {
    if (reached.has(id)) for (const parent of parents) reached.add(parent);
  }
  return reached;
}

export interface Aside {
  /** A ref's full name, a stash, or the id of a commit that was left on a detached HEAD. */
  name: string;
  commit: string;
  /** Whether only the reflog or a tag remembers it. */
  isStranded: boolean;
}

/** Where the sandbox holds commits that its HEAD does not reach and that never landed. */
export async function readAsides(
  session: Session,
  view: Place,
  { seed, landed, markers }: FilledLedger,
  head: string,
): Promise<Aside[]> {
  const left = leftBehind(session).map((id) => [id, id] as const);
  const named = [...readShadowRefs(session), ...left].filter(
    ([name, id]) => id !== head && name !== "refs/stash",
  );
  if (named.length === 0) return [];
  const peeled = await gitLines(view, ["cat-file", "--batch-check=%(objectname)", "--buffer"], {
    input: lines(named.map(([, id]) => `${id}^{commit}`)),
  });
  const tips = named
    .map(([name, id], at) => ({
      name,
      commit: peeled[at] ?? "",
      isStranded: name === id || name.startsWith("refs/tags/"),
    }))
    .filter(({ commit }) => !commit.endsWith(" missing"));
  const outside = await gitLines(view, ["rev-list", "--topo-order", "--reverse", "--parents", "--stdin"], {
    input: lines([...tips.map(({ commit }) => commit), `^${head}`, `^${seed.commit}`]),
  });
  const links = outside.map((line): Link => {
    const [id = "", ...parents] = line.split(" ");
    return { id, parents };
  });
  const holding = (isSafe: (id: string) => boolean) => {
    const ids = new Set<string>();
    for (const { id, parents } of links)
      if (!isSafe(id) || parents.some((parent) => ids.has(parent))) ids.add(id);
    return ids;
  };
  const hasLanded = (id: string) => id in landed || markers.includes(id);
  const onRefs = ancestry(
    links,
    tips
      .filter(({ name, isStranded }) => !isStranded && !name.startsWith("stash@"))
      .map(({ commit }) => commit),
  );
  const [unlanded, unreached] = [holding(hasLanded), holding((id) => hasLanded(id) || onRefs.has(id))];
  return tips.filter(({ commit, isStranded }) => (isStranded ? unreached : unlanded).has(commit));
}
