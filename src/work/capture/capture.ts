import { allDone } from "../../core/all-done.ts";
import { isOmhError, OmhError } from "../../core/errors.ts";
import { diffTrees, editTree, isGitlink } from "../../git/changes.ts";
import type { ObjectStore } from "../../git/scratch.ts";
import { whilePaused } from "../../session/lifecycle.ts";
import { indexStamp, NOTHING_STAGED, readStaging } from "../../workspace/sandbox-repo/index-file.ts";
import {
  type Head,
  type Operation,
  readHead,
  readIds,
  readOperation,
} from "../../workspace/sandbox-repo/refs.ts";
import { editsAgainst, snapshot } from "../../workspace/snapshot.ts";
import { withSubmodules } from "../../workspace/submodules.ts";
import type { WorkContext } from "./context.ts";
import { asDamage } from "./damage.ts";
import { type Baseline, readBaseline, readUncommitted, sortEdits, type Uncommitted } from "./status.ts";

/** The sandbox's repository and how its files differ from it, at one moment. */
export interface Survey extends Baseline {
  /** It reads all that the sandbox can, and takes what omh makes of it. */
  store: ObjectStore;
  head: Head;
  operation: Operation | undefined;
  /** The commits that an unfinished merge is bringing in. */
  merging: string[];
  indexStamp: string;
  uncommitted: Uncommitted;
  /** Set when the sandbox's repository could not be read, and `head` stands for the last landing. */
  isBlind?: true;
}

/** `files` is the tree that `git add -A` in the sandbox would make. */
export type Capture = Survey & { files: string };

/** The part of a survey that takes no process. */
export type Position = Pick<Survey, "store" | "head" | "operation" | "merging" | "indexStamp">;

export function readPosition({ session, scratch }: WorkContext, store?: ObjectStore): Position {
  const [head, stamp, operation] = [readHead(session), indexStamp(session), readOperation(session)];
  const merging = operation === "merge" ? readIds(session, "MERGE_HEAD") : [];
  // The view comes last, so that it has the objects of all these.
  return { head, operation, merging, indexStamp: stamp, store: store ?? scratch.view() };
}

/** With `tree`, the files are compared with that and not with HEAD's. */
export const survey = async (context: WorkContext, tree?: string, store?: ObjectStore): Promise<Survey> =>
  surveyFrom(context, readPosition(context, store), tree);

export async function surveyFrom(
  { session, scratch, ledger, secrets }: WorkContext,
  position: Position,
  tree?: string,
): Promise<Survey> {
  const { head, store: view } = position;
  const damaged = (error: unknown) => asDamage(session, error);
  const compare = async () => {
    const known = { tree, staging: NOTHING_STAGED };
    const files = await readBaseline(scratch, view, ledger, head.commit, known).catch(damaged);
    return { files, edits: await editsAgainst(scratch, view, files.shown, ledger.sparse) };
  };
  const [{ files, edits }, staging] = await allDone([
    compare(),
    readStaging(scratch, view, head.commit).catch(damaged),
  ]);
  const baseline = { ...files, staging };
  const uncommitted = await sortEdits(session, secrets.carried, baseline, edits);
  return { ...baseline, ...position, uncommitted };
}

/** The files beside what landed last. It needs nothing of the sandbox's repository. */
export async function surveyFilesAlone({ scratch, ledger, secrets }: WorkContext): Promise<Survey> {
  const store = scratch.given();
  const head = { commit: ledger.tip, ref: undefined };
  const baseline = await readBaseline(scratch, store, ledger, head.commit, { staging: NOTHING_STAGED });
  const uncommitted = await readUncommitted(scratch, store, ledger, secrets.carried, baseline);
  return {
    ...baseline,
    store,
    head,
    operation: undefined,
    merging: [],
    indexStamp: "",
    uncommitted,
    isBlind: true,
  };
}

/** For the files as they stand: a repository that the agent committed by mistake counts as the files in its folder. */
export async function surveyFiles(context: WorkContext): Promise<Survey> {
  const { scratch, ledger } = context;
  try {
    const found = await survey(context);
    const added = (await diffTrees(found.store, ledger.tip, found.tree)).filter(
      ({ path, before, after }) => isGitlink(after) && !isGitlink(before) && !(path in ledger.submodules),
    );
    const trunks = added.length > 0 ? await diffTrees(found.store, ledger.base.commit, found.tree) : [];
    const mistaken = added.filter(({ path }) => trunks.some((change) => change.path === path));
    if (mistaken.length === 0) return found;
    const edits = mistaken.map(({ path }) => ({ path, after: undefined }));
    return survey(context, await editTree(scratch, found.store, found.tree, edits), found.store);
  } catch (error) {
    if (!isOmhError(error)) throw error;
    return surveyFilesAlone(context);
  }
}

export async function withFiles({ scratch }: WorkContext, found: Survey): Promise<Capture> {
  const { paths, entries } = found.uncommitted;
  return { ...found, files: await snapshot(scratch, found.store, found.tree, paths, entries) };
}

/** The worktree as one tree, with its submodules' files as they are on the disk. */
export async function shownFiles({ scratch }: WorkContext, found: Capture): Promise<string> {
  const { store, files, submodules, uncommitted } = found;
  return snapshot(
    scratch,
    store,
    await withSubmodules(scratch, store, files, submodules),
    uncommitted.inSubmodules,
  );
}

/** Commits cannot be torn, so the sandbox is paused only while there are uncommitted files to read. */
export async function captureConsistently(
  context: WorkContext,
  look: () => Promise<Survey>,
  begun = look(),
): Promise<Capture> {
  const first = await begun;
  if (first.uncommitted.paths.length === 0) return withFiles(context, first);
  const capture = async () => withFiles(context, await look());
  let wasPaused = false;
  try {
    return await whilePaused(context.session, (isRunning) => {
      wasPaused = true;
      return isRunning ? capture() : withFiles(context, first);
    });
  } catch (error) {
    if (wasPaused || !isOmhError(error)) throw error;
  }
  // An engine that cannot be asked must not keep the work from the user. Two equal readings will do.
  const [one, two] = [await capture(), await capture()];
  if (one.files === two.files && one.tree === two.tree) return two;
  throw new OmhError(
    "busy",
    `the files of ${context.session.id} keep changing, and its sandbox cannot be paused`,
    {
      remedy: "Let the agent finish its turn, then run the command again.",
    },
  );
}
