import { isOmhError } from "../core/errors.ts";
import { silentReporter } from "../core/reporter.ts";
import type { Session } from "../core/session.ts";
import { type ChangesOf, type Commit, dateIn, readChanges, subjectOf } from "../git/commits.ts";
import { short } from "../git/refs.ts";
import { requireOnItsBranch } from "../workspace/branch.ts";
import { readTurns } from "../workspace/sandbox-repo/turns.ts";
import { type Survey, survey } from "./capture/capture.ts";
import { reading, type WorkContext } from "./capture/context.ts";
import { uncommittedPaths } from "./capture/status.ts";
import { type Comparison, compare, requireKeepable } from "./compare.ts";
import { requireCarriedSkipped, requireMayDrop } from "./guards.ts";
import { forkOf } from "./history.ts";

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
  /** Oldest first. One that the branch has is there under the same id. */
  commits: (Entry & { number: number; landedAs: string | undefined })[];
  /** How many of those `commit --keep` would land. */
  pending: number;
  /** Files that no commit holds as they are. */
  uncommitted: number;
  /** How many of the branch's commits `commit --keep` would replace, since the agent has rewritten or dropped them. */
  replaces: number;
  /** What would make `commit --keep` refuse, and the way on from there. */
  obstacle?: { message: string; remedy: string | undefined } | undefined;
}

export type TurnEntry = Entry & { back: number };

function entryOf({ secrets }: WorkContext, commit: Commit, changesOf: ChangesOf): Entry {
  const date = new Date(Number.parseInt(dateIn(commit.author), 10) * 1000).toJSON() ?? "";
  return {
    commit: commit.id,
    subject: secrets.show(subjectOf(commit)),
    date,
    files: changesOf(commit).length,
  };
}

export function readLog(session: Session): Promise<Log> {
  return reading(session, async (context) => {
    const found = await survey(context);
    const comparison = await compare(context, found);
    const { place, history, dropped } = comparison;
    const [changesOf, fork, obstacle] = await Promise.all([
      readChanges(place, history.commits),
      forkOf(place, context.ledger, history, found.head.commit),
      findObstacle(context, found, comparison),
    ]);
    return {
      id: session.id,
      branch: session.branch,
      base: `${context.ledger.base.name} at ${short(fork)}`,
      commits: history.commits.map((commit) => ({
        number: commit.number,
        ...entryOf(context, commit, changesOf),
        landedAs: commit.isLanded ? commit.id : undefined,
      })),
      pending: history.pending.length,
      uncommitted: uncommittedPaths(found.uncommitted).length,
      replaces: dropped.own.length,
      obstacle,
    };
  });
}

async function findObstacle(
  context: WorkContext,
  found: Survey,
  comparison: Comparison,
): Promise<Log["obstacle"]> {
  try {
    await requireOnItsBranch(context.session);
    requireCarriedSkipped(context);
    await requireKeepable(context, found, comparison, {}, silentReporter);
    // Others' commits may merge cleanly as it lands, but a sync takes them in whether or not they do.
    requireMayDrop(context, found.head, comparison.dropped);
    return undefined;
  } catch (error) {
    if (!isOmhError(error)) throw error;
    return { message: error.message, remedy: error.remedy };
  }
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
