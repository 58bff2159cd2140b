import { availableParallelism } from "node:os";
import { join } from "node:path";
import { digest } from "../core/digest.ts";
import { isOmhError, messageOf } from "../core/errors.ts";
import { readText } from "../core/files.ts";
import type { Repo, Session } from "../core/session.ts";
import { jsonStore } from "../core/store.ts";
import { lastLines } from "../core/text.ts";
import { currentLedger } from "./branch.ts";
import { diffTrees } from "./changes.ts";
import { type GitConfig, readConfig } from "./config.ts";
import { readHistory } from "./history.ts";
import { branchRef, lensOf } from "./layout.ts";
import type { FilledLedger } from "./ledger.ts";
import { isOnTrunk, mergeBase } from "./on-trunk.ts";
import { textOf } from "./raw.ts";
import { newestOf, type Refs, readRefs, trunkName } from "./refs.ts";
import { git, type Place } from "./run.ts";
import { type Scratch, withScratch } from "./scratch.ts";
import { readCarried } from "./secrets/record.ts";
import { omhPaths, secretsOf } from "./secrets/secrets.ts";
import { readHead } from "./shadow.ts";
import { type Edits, editsAgainst, lookAtWorktree } from "./snapshot.ts";

export interface Work {
  state: "clean" | "uncommitted" | "unpushed" | "published" | "landed" | "unknown";
  reason?: string;
  /** Files that no commit holds as they are. */
  uncommitted: number;
  /** The sandbox's commits that are not on the branch yet. */
  pending: number;
  /** Commits of trunk that the session lacks. */
  behind: number | undefined;
  /** All that differ from the base, committed or not. */
  changedFiles: string[];
}

/** What all of a checkout's sessions are measured against. */
export interface Surroundings {
  config: GitConfig;
  refs: Refs;
  trunk: string | undefined;
}

export async function readSurroundings(repo: Repo): Promise<Surroundings> {
  const [config, refs] = await Promise.all([readConfig(repo), readRefs(repo)]);
  const name = trunkName(refs, config);
  return { config, refs, trunk: name && (await newestOf(repo, name, refs, config))?.commit };
}

/** All that follows from commits alone, and so holds until one of them changes. */
interface Summary extends Pick<Work, "state" | "pending" | "behind"> {
  key: string;
  /** The tree that the files are compared with: the sandbox's while it is ahead, else the branch's. */
  tree: string;
  /** Raw paths. */
  committed: string[];
}

const summaries = jsonStore<Summary>(1);

async function branchState(
  store: Place,
  ledger: FilledLedger,
  trunk: string | undefined,
  published: string[],
) {
  const { tip, hasLanded } = ledger;
  if (!hasLanded) return "clean";
  if (trunk && (await isOnTrunk(store, tip.commit, trunk))) return "landed";
  return ledger.pushed?.commit === tip.commit || published.includes(tip.commit) ? "published" : "unpushed";
}

async function countBehind(store: Place, { tip, base }: FilledLedger, trunk: string | undefined) {
  if (trunk === base.commit || trunk === tip.commit) return 0;
  if (!trunk || !(await mergeBase(store, trunk, base.commit))) return undefined;
  return Number(await git(store, ["rev-list", "--count", trunk, `^${tip.commit}`, `^${base.commit}`]));
}

async function summarise(scratch: Scratch, around: Surroundings, head: string, published: string[]) {
  const ledger = await currentLedger(
    scratch,
    around.config,
    around.refs.get(branchRef(scratch.session))?.commit,
  );
  const view = head === ledger.seed.commit ? scratch.store() : scratch.view();
  const history = await readHistory(view, ledger, head);
  const tree = history.pending.length > 0 ? history.tree : ledger.tip.tree;
  const [committed, state, behind] = await Promise.all([
    diffTrees(view, ledger.base.tree, tree),
    branchState(scratch.store(), ledger, around.trunk, published),
    countBehind(view, ledger, around.trunk),
  ]);
  const pending = history.pending.length;
  return {
    view,
    summary: { tree, state, behind, pending, committed: committed.map(({ path }) => path) } as const,
  };
}

/** One `git status`, as long as no commit has changed since the last look. It starts before the refs are known. */
async function look(
  session: Session,
  surroundings: Promise<Surroundings>,
): Promise<{ summary: Omit<Summary, "key">; edits: Edits }> {
  const head = readHead(session).commit;
  const file = join(lensOf(session).gitDir, "summary.json");
  const known = summaries.read(file);
  const [around, seen] = await Promise.all([
    surroundings,
    known && lookAtWorktree(session, known.tree, true),
  ]);
  const tip = around.refs.get(branchRef(session))?.commit;
  const published = [...around.refs].flatMap(([name, { commit }]) =>
    commit === tip && name.startsWith("refs/remotes/") ? commit : [],
  );
  const key = digest(`${head} ${tip} ${around.trunk} ${published} ${readText(session.ledger)}`);
  if (seen && known?.key === key) return { summary: known, edits: seen };
  return withScratch(session, async (scratch) => {
    const { view, summary } = await summarise(scratch, around, head, published);
    const isSeen = seen && known?.tree === summary.tree;
    const edits = isSeen ? seen : await editsAgainst(scratch, view, summary.tree, true);
    summaries.write(file, { ...summary, key });
    return { summary, edits };
  });
}

async function workOf(session: Session, around: Promise<Surroundings>): Promise<Work> {
  try {
    const [{ summary, edits }] = await Promise.all([look(session, around), around]);
    const { pending, behind, committed } = summary;
    const carried = readCarried(session);
    const { isOmhs } = omhPaths(carried);
    const edited = [...edits.paths, ...edits.nested].filter((path) => !isOmhs(path));
    const changed = [...new Set([...committed, ...edited])].sort();
    const show = changed.length > 0 && carried.sources.length > 0 ? secretsOf(session, []).show : textOf;
    const state = pending + edited.length > 0 ? "uncommitted" : summary.state;
    return { state, uncommitted: edited.length, pending, behind, changedFiles: changed.map(show) };
  } catch (error) {
    const evidence = isOmhError(error) && error.evidence ? `: ${lastLines(error.evidence, 1)}` : "";
    const reason = `${messageOf(error)}${evidence}`;
    return { state: "unknown", reason, uncommitted: 0, pending: 0, behind: undefined, changedFiles: [] };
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
