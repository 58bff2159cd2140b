import { availableParallelism } from "node:os";
import { join } from "node:path";
import { digest } from "../core/digest.ts";
import { isOmhError, messageOf } from "../core/errors.ts";
import type { Repo, Session } from "../core/session.ts";
import { jsonStore } from "../core/store.ts";
import { lastLines } from "../core/text.ts";
import { diffTrees, pathsOf } from "../git/changes.ts";
import { mergeBase } from "../git/commits.ts";
import { type GitConfig, readConfig } from "../git/config.ts";
import { branchRef, hostViewOf } from "../git/layout.ts";
import { hasLanded, type Ledger } from "../git/ledger.ts";
import { isOnTrunk } from "../git/on-trunk.ts";
import { textOf } from "../git/raw.ts";
import { followedTip, type Refs, readRefs } from "../git/refs.ts";
import { type GitLocation, git } from "../git/run.ts";
import { type ObjectStore, type Scratch, withScratch } from "../git/scratch.ts";
import { readCarried } from "../secrets/record.ts";
import { secretsOf } from "../secrets/secrets.ts";
import { currentLedger } from "../session/migrate/current.ts";
import { branchIsGone } from "../workspace/branch.ts";
import { indexStamp } from "../workspace/sandbox-repo/index-file.ts";
import { type Operation, readHead, readOperation } from "../workspace/sandbox-repo/refs.ts";
import { type Edits, editsAgainst, lookAtWorktree } from "../workspace/snapshot.ts";
import { type Baseline, readBaseline, sortEdits, uncommittedPaths } from "./capture/status.ts";
import { forkOf, readHistory } from "./history.ts";

export interface Work {
  state: "clean" | "uncommitted" | "unpushed" | "published" | "landed" | "unknown";
  reason?: string;
  /** Files that no commit holds as they are. */
  uncommitted: number;
  /** The sandbox's commits that are not on the branch yet. */
  pending: number;
  /** Commits of the session's base that it lacks. */
  behind: number | undefined;
  /** All that differ from the base, committed or not. */
  changedFiles: string[];
  /** What git in the sandbox is in the middle of, and the files that it lists as unresolved. */
  operation?: Operation | undefined;
  conflicts: string[];
}

/** What all of a checkout's sessions are measured against. */
export interface Surroundings {
  config: GitConfig;
  refs: Refs;
  /** Where a session's base is now, by what its ledger follows. */
  tipOf(follows: string | undefined): Promise<string | undefined>;
}

export async function readSurroundings(repo: Repo): Promise<Surroundings> {
  const [config, refs] = await Promise.all([readConfig(repo), readRefs(repo)]);
  const tips = new Map<string | undefined, Promise<string | undefined>>();
  const tipOf = (follows: string | undefined) => {
    const tip = tips.get(follows) ?? followedTip(repo, follows, refs, config).then((found) => found?.commit);
    tips.set(follows, tip);
    return tip;
  };
  return { config, refs, tipOf };
}

/** The commits that decide a summary. */
interface Position {
  head: string;
  branch: string;
  base: string | undefined;
  isPublished: boolean;
}

/** All that follows from commits and the index alone, and so holds until one of them changes. */
interface Summary extends Pick<Work, "state" | "pending" | "behind"> {
  key: string;
  indexStamp: string;
  baseline: Baseline;
  /** Raw paths. */
  committed: string[];
}

const summaries = jsonStore<Summary>(1);

async function branchState(store: GitLocation, ledger: Ledger, { branch, base, isPublished }: Position) {
  if (!hasLanded(ledger, branch)) return "clean";
  if (base && (await isOnTrunk(store, branch, base))) return "landed";
  return isPublished ? "published" : "unpushed";
}

async function countBehind(store: GitLocation, { head, base }: Position) {
  if (base === head) return 0;
  if (!base || !(await mergeBase(store, base, head))) return undefined;
  return Number(await git(store, ["rev-list", "--count", base, `^${head}`]));
}

async function summarise(scratch: Scratch, view: ObjectStore, ledger: Ledger, position: Position) {
  const { head, branch } = position;
  const place = scratch.besideUsers(view);
  const history = await readHistory(place, ledger, branch, head);
  const [committed, state, behind] = await Promise.all([
    forkOf(place, ledger, history, head).then((fork) => diffTrees(place, fork, head)),
    branchState(scratch.store(), ledger, position),
    countBehind(place, position),
  ]);
  return { state, behind, pending: history.pending.length, committed: pathsOf(committed) } as const;
}

/** One `git status`, as long as no commit has changed since the last look. It starts before the refs are known. */
async function look(
  session: Session,
  surroundings: Promise<Surroundings>,
): Promise<{ summary: Summary; edits: Edits }> {
  const ledger = await currentLedger(session);
  const [head, stamp] = [readHead(session).commit, indexStamp(session)];
  const file = join(hostViewOf(session).gitDir, "work.json");
  const known = summaries.read(file);
  const [around, seen] = await Promise.all([
    surroundings,
    known && lookAtWorktree(session, known.baseline.shown, true),
  ]);
  const branch = around.refs.get(branchRef(session))?.commit;
  if (!branch) throw branchIsGone(session, ledger.tip);
  const isPublished =
    ledger.pushed?.commit === branch ||
    [...around.refs].some(([name, { commit }]) => commit === branch && name.startsWith("refs/remotes/"));
  const position = { head, branch, base: await around.tipOf(ledger.follows), isPublished };
  const key = digest(JSON.stringify([position, ledger]));
  if (seen && known?.key === key && known.indexStamp === stamp) return { summary: known, edits: seen };

  return withScratch(session, async (scratch) => {
    const view = scratch.view();
    const [baseline, commits] = await Promise.all([
      readBaseline(scratch, view, ledger, head),
      known?.key === key ? known : summarise(scratch, view, ledger, position),
    ]);
    const isSeen = seen && known?.baseline.shown === baseline.shown;
    const edits = isSeen ? seen : await editsAgainst(scratch, view, baseline.shown, ledger.sparse, true);
    const summary = { ...commits, key, indexStamp: stamp, baseline };
    summaries.write(file, summary);
    return { summary, edits };
  });
}

async function workOf(session: Session, around: Promise<Surroundings>): Promise<Work> {
  try {
    const [{ summary, edits }] = await Promise.all([look(session, around), around]);
    const { pending, behind, committed, baseline } = summary;
    const carried = readCarried(session);
    const edited = uncommittedPaths(await sortEdits(session, carried, baseline, edits));
    const changed = [...new Set([...committed, ...edited])].sort();
    const show = changed.length > 0 && carried.sources.length > 0 ? secretsOf(session, []).show : textOf;
    const operation = readOperation(session);
    return {
      state: pending + edited.length > 0 || operation ? "uncommitted" : summary.state,
      ...{ uncommitted: edited.length, pending, behind, operation },
      changedFiles: changed.map(show),
      conflicts: baseline.staging.unmerged.map(show),
    };
  } catch (error) {
    const evidence = isOmhError(error) && error.evidence ? `: ${lastLines(error.evidence, 1)}` : "";
    const reason = `${messageOf(error)}${evidence}`;
    return {
      state: "unknown",
      reason,
      uncommitted: 0,
      pending: 0,
      behind: undefined,
      changedFiles: [],
      conflicts: [],
    };
  }
}

/** The work of one checkout's sessions. It never throws, and writes nothing to the user's repository. */
export async function readWorkOfAll(sessions: Session[]): Promise<Work[]> {
  const [first] = sessions;
  if (!first) return [];
  const around = readSurroundings(first.repo);
  const works: Work[] = [];
  const queue = sessions.entries();
  const worker = async () => {
    for (const [at, session] of queue) works[at] = await workOf(session, around);
  };
  await Promise.all(Array.from({ length: availableParallelism() + 1 }, worker));
  return works;
}

export const readWork = (session: Session): Promise<Work> => workOf(session, readSurroundings(session.repo));
