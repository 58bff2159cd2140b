import { isOmhError, OmhError } from "../../core/errors.ts";
import type { Session } from "../../core/session.ts";
import { SHELL } from "../../core/session.ts";
import { diffTrees, isGitlink } from "../../git/changes.ts";
import { type History, readHistory } from "../../git/history.ts";
import type { Store } from "../../git/scratch.ts";
import { omhPaths } from "../../git/secrets/secrets.ts";
import { readHead } from "../../git/shadow.ts";
import { type Edits, editsAgainst, snapshot } from "../../git/snapshot.ts";
import { readActivity } from "../../harness/activity.ts";
import { whilePaused } from "../lifecycle.ts";
import { liveHarnesses } from "../state.ts";
import type { WorkContext } from "./context.ts";

/** The sandbox's commits and how its files differ from them, at one moment. */
export interface Survey<H = History> {
  store: Store;
  history: H;
  /** The tree that `edits` are against. */
  tree: string;
  edits: Edits;
}

export type Capture<H = History> = Survey<H> & { files: string };

async function surveyAgainst<H>(
  context: WorkContext,
  store: Store,
  history: H,
  tree: string,
): Promise<Survey<H>> {
  const { isOmhs } = omhPaths(context.secrets.carried);
  const { paths, nested } = await editsAgainst(context.scratch, store, tree);
  const agents = (all: string[]) => all.filter((path) => !isOmhs(path));
  return { store, history, tree, edits: { paths: agents(paths), nested: agents(nested) } };
}

export async function survey(context: WorkContext, head = readHead(context.session).commit): Promise<Survey> {
  const store = context.scratch.view();
  const history = await readHistory(store, context.ledger, head);
  return surveyAgainst(context, store, history, history.tree);
}

export function surveyFilesAlone(context: WorkContext): Promise<Survey<undefined>> {
  return surveyAgainst(context, context.scratch.store(), undefined, context.ledger.tip.tree);
}

/** It needs nothing of the sandbox's repository, but if that can be read, files that it tracks count even when ignored. */
export async function surveyFiles(context: WorkContext): Promise<Survey<History | undefined>> {
  try {
    const found = await survey(context);
    const committed = await diffTrees(found.store, context.ledger.tip.tree, found.tree);
    const hasGitlink = committed.some(({ after }) => isGitlink(after));
    return hasGitlink ? { ...(await surveyFilesAlone(context)), history: found.history } : found;
  } catch (error) {
    if (!isOmhError(error)) throw error;
    return surveyFilesAlone(context);
  }
}

export async function withFiles<H>({ scratch }: WorkContext, found: Survey<H>): Promise<Capture<H>> {
  return { ...found, files: await snapshot(scratch, found.store, found.tree, found.edits.paths) };
}

/** Commits cannot be torn, so the sandbox is paused only while there are uncommitted files to read. */
export async function captureConsistently<H>(
  context: WorkContext,
  look: () => Promise<Survey<H>>,
): Promise<Capture<H>> {
  const first = await look();
  if (first.edits.paths.length === 0) return withFiles(context, first);
  const capture = async () => withFiles(context, await look());
  let wasPaused = false;
  try {
    return await whilePaused(context.session, () => {
      wasPaused = true;
      return capture();
    });
  } catch (error) {
    if (wasPaused || !isOmhError(error)) throw error;
  }
  // An engine that cannot be asked must not keep the work from the user. Two equal readings will do.
  const [one, two] = [await capture(), await capture()];
  if (one.files === two.files && one.tree === two.tree) return two;
  throw new OmhError(`the files of ${context.session.id} keep changing, and its sandbox cannot be paused`, {
    remedy: "Let the agent finish its turn, then run the command again.",
  });
}

/** The harness that is, or may be, in the middle of a turn. It throws when the engine cannot tell. */
export async function busyHarness(session: Session): Promise<string | undefined> {
  const harness = (await liveHarnesses(session)).find((name) => name !== SHELL);
  return harness && readActivity(session).state !== "waiting" ? harness : undefined;
}

export async function requireNoTurn(session: Session, wayOut: string): Promise<void> {
  const harness = await busyHarness(session);
  if (!harness) return;
  throw new OmhError(`${harness} is in the middle of a turn in ${session.id}`, {
    remedy: `Let it finish, or stop it: ${wayOut}`,
  });
}
