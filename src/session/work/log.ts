import type { Session } from "../../core/session.ts";
import { diffTrees } from "../../git/changes.ts";
import { type ChangesOf, type Commit, readChanges, subjectOf } from "../../git/history.ts";
import { short } from "../../git/refs.ts";
import { readTurns } from "../../git/turns.ts";
import { survey, withFiles } from "./capture.ts";
import { reading, type WorkContext } from "./context.ts";

interface Entry {
  commit: string;
  subject: string;
  date: string;
  files: number;
}

export interface Log {
  id: string;
  branch: string;
  /** Such as `main at 1a2b3c4`. */
  base: string;
  /** Oldest first. A sync's own commit has no number. */
  commits: (Entry & { number: number | undefined; landedAs: string | undefined })[];
  /** Files that neither the sandbox's commits nor the branch hold as they are. */
  uncommitted: number;
}

export type TurnEntry = Entry & { back: number };

function entryOf({ secrets }: WorkContext, commit: Commit, changesOf: ChangesOf): Entry {
  const date = new Date(Number.parseInt(commit.date, 10) * 1000).toJSON() ?? "";
  return {
    commit: commit.id,
    subject: secrets.show(subjectOf(commit)),
    date,
    files: changesOf(commit).length,
  };
}

export function readLog(session: Session): Promise<Log> {
  return reading(session, async (context) => {
    const { base, tip, hasLanded } = context.ledger;
    const found = await survey(context);
    const changesOf = await readChanges(found.store, found.history.commits);
    let { paths } = found.edits;
    if (hasLanded && paths.length > 0) {
      const unlanded = await diffTrees(found.store, tip.tree, (await withFiles(context, found)).files);
      const differs = new Set(unlanded.map(({ path }) => path));
      paths = paths.filter((path) => differs.has(path));
    }
    return {
      id: session.id,
      branch: session.branch,
      base: `${base.name} at ${short(base.commit)}`,
      commits: found.history.commits.map((commit) => ({
        number: commit.number,
        ...entryOf(context, commit, changesOf),
        landedAs: commit.landedAs,
      })),
      uncommitted: paths.length + found.edits.nested.length,
    };
  });
}

/** The newest first. */
export function listTurns(session: Session): Promise<TurnEntry[]> {
  return reading(session, async (context) => {
    const view = context.scratch.view();
    const turns = await readTurns(session, view);
    const changesOf = await readChanges(view, turns);
    return turns.map((turn) => ({ back: turn.back, ...entryOf(context, turn, changesOf) }));
  });
}
