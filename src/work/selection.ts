import type { ErrorCode } from "../core/error-codes.ts";
import { OmhError, UsageError } from "../core/errors.ts";
import type { Session } from "../core/session.ts";
import { plural } from "../core/text.ts";
import type { Pick } from "./harvest/reorder.ts";
import type { History, Numbered } from "./history.ts";

export type Range = [from: number, to: number];

export function parseSelection(text: string): Range[] {
  return text.split(",").map((part) => {
    const [, from, to = from] = /^\s*(\d+)(?:\s*-\s*(\d+))?\s*$/.exec(part) ?? [];
    if (from) return [Number(from), Number(to)];
    throw new UsageError(`${text} is not a list of commit numbers`, "For example: omh s commit --keep 1,3-4");
  });
}

const refused = ({ id }: Session, message: string, code: ErrorCode = "invalid_input") =>
  new OmhError(code, message, { remedy: `See the numbers: omh ${id} log` });

/** A function that finds a commit by the number that `s log` gives it. */
export function numbering(session: Session, { commits }: History): (wanted: number) => Numbered {
  const numbered = new Map(commits.map((commit) => [commit.number, commit]));
  return (wanted) => {
    const found = numbered.get(wanted);
    if (found) return found;
    throw refused(
      session,
      `there is no commit ${wanted}: ${session.id} has ${plural(numbered.size, "commit")}`,
      "not_found",
    );
  };
}

/** The commits that a selection names, in the order typed. */
export function selectCommits(session: Session, history: History, ranges: Range[]): Numbered[] {
  const commitAt = numbering(session, history);
  const pending = new Set(history.pending);
  const chosen = new Set<Numbered>();
  for (const [from, to] of ranges) {
    if (from > to) throw refused(session, `the range ${from}-${to} runs backwards`);
    commitAt(to);
    for (let number = from; number <= to; number++) {
      const commit = commitAt(number);
      if (chosen.has(commit)) throw refused(session, `commit ${number} is named twice`);
      if (!pending.has(commit))
        throw refused(
          session,
          `commit ${number} ${commit.isLanded ? "has landed already" : "is not the agent's"}`,
        );
      chosen.add(commit);
    }
  }
  return [...chosen];
}

/** A merge holds the changes of all that it merges, so taking it first would take those unasked. */
export function requireMergesLast(session: Session, history: History, picks: Pick<Numbered>[]): void {
  const unseen = new Map(history.commits.map((commit) => [commit.id, commit]));
  const waiting = new Set(history.pending);
  for (const { commit } of picks) {
    waiting.delete(commit);
    const reached = commit.parents.length > 1 ? [commit] : [];
    for (const each of reached) {
      if (waiting.has(each)) {
        throw refused(
          session,
          `commit ${commit.number} is a merge, which cannot land before commit ${each.number}`,
        );
      }
      for (const id of each.parents) {
        const parent = unseen.get(id);
        if (parent && unseen.delete(id)) reached.push(parent);
      }
    }
  }
}
