import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { OmhError } from "../core/errors.ts";
import type { Session } from "../core/session.ts";
import { filesUnder, kindAt } from "../core/untrusted.ts";
import { type Change, diffTrees, isGitlink, listFiles, pathsOf } from "../git/changes.ts";
import { WORK_DIR } from "../git/layout.ts";
import type { Ledger } from "../git/ledger.ts";
import { foldersAbove, rawOf, underAny } from "../git/raw.ts";
import type { ObjectStore } from "../git/scratch.ts";
import { requireHere } from "../session/away.ts";
import { sandboxState } from "../session/state.ts";
import { giveObjects } from "../workspace/history/given.ts";
import { indexStamp, readStaging } from "../workspace/sandbox-repo/index-file.ts";
import { readHead, readOperation, readSandboxRef } from "../workspace/sandbox-repo/refs.ts";
import { applyUpdate, applyWhole, type Update } from "../workspace/sandbox-repo/update.ts";
import { removeFromSandboxRepo } from "../workspace/sandbox-repo/write-names.ts";
import { entriesAt, withSubmodules } from "../workspace/submodules.ts";
import type { Capture, Survey } from "./capture/capture.ts";
import type { WorkContext } from "./capture/context.ts";
import { pathList } from "./harvest/refusals.ts";
import type { BranchMove } from "./side-branches.ts";

/** Moving the sandbox's HEAD, index and files to what omh has made of them, unless the agent has moved on. */

export class Busy extends OmhError {
  constructor({ id }: Session, evidence?: string) {
    super("busy", `git in ${id} was at work while omh needed its repository`, {
      evidence,
      remedy: `Nothing has changed. Let the agent finish its turn, or stop it (omh ${id} down), then run the command again.`,
    });
  }
}

const LOCK_WAIT_MS = 2000;

function heldLocks(session: Session, ref: string | undefined): string[] {
  const files = [`${WORK_DIR}/index`, `${WORK_DIR}/HEAD`, ...(ref ? [ref] : [])].map(
    (file) => `${file}.lock`,
  );
  return files.filter((file) => kindAt(session.sandboxRepo, rawOf(file)));
}

/** Waits for git in the sandbox to let go of its locks. In one that is stopped, no git is left to. */
export async function awaitLocks(session: Session): Promise<void> {
  const locks = () => heldLocks(session, readHead(session).ref);
  if (locks().length === 0) return;
  if ((await sandboxState(session)).state === "stopped")
    for (const lock of locks()) removeFromSandboxRepo(session, lock);
  for (const deadline = performance.now() + LOCK_WAIT_MS; locks().length > 0; await sleep(20)) {
    if (performance.now() > deadline) throw new Busy(session, `${locks().join(", ")} is there`);
  }
}

function requireUnmoved(session: Session, { head, operation }: Survey, stamp: string): void {
  const isUnmoved =
    isDeepStrictEqual(readHead(session), head) &&
    readOperation(session) === operation &&
    indexStamp(session) === stamp;
  if (!isUnmoved || heldLocks(session, head.ref).length > 0) throw new Busy(session);
}

export function requireBranchesUnmoved(session: Session, moves: BranchMove[]): void {
  const hasMoved = ({ ref, from }: BranchMove) =>
    readSandboxRef(session, ref) !== from || kindAt(session.sandboxRepo, rawOf(`${ref}.lock`));
  if (moves.some(hasMoved)) throw new Busy(session);
}

/** The index's stamp now. A `git status` inside writes it too, which is no reason to give up. */
async function requireSameIndex({ session, scratch }: WorkContext, found: Survey): Promise<string> {
  const stamp = indexStamp(session);
  if (stamp === found.indexStamp) return stamp;
  if (isDeepStrictEqual(await readStaging(scratch, found.store, found.head.commit), found.staging))
    return stamp;
  throw new Busy(session);
}

/** For an update that changes no file, which needs no pause. `stores` hold the objects that omh made for it. */
export async function moveRefs(
  context: WorkContext,
  found: Survey,
  update: Update,
  stores: ObjectStore[],
  sides: BranchMove[],
): Promise<void> {
  const { session, scratch } = context;
  requireHere(session);
  await awaitLocks(session);
  const stamp = await requireSameIndex(context, found);
  requireUnmoved(session, found, stamp);
  giveObjects(session, ...stores);
  await applyUpdate(scratch, found.store, update, () => {
    requireUnmoved(session, found, stamp);
    requireBranchesUnmoved(session, sides);
  });
}

/** Git would overwrite an ignored file without a word, and omh cannot save one that git passes over. */
async function requireRoom(
  { session, secrets }: WorkContext,
  found: Capture,
  before: string,
  changes: Change[],
) {
  const { uncommitted, store } = found;
  const isUnsaved = underAny([...uncommitted.passedOver, ...uncommitted.inSubmodules, ...uncommitted.nested]);
  const removed = new Set(pathsOf(changes.filter(({ after }) => !after)));
  const taken = pathsOf(changes).filter(isUnsaved);
  let tracked: Map<string, string> | undefined;
  for (const { path, after } of changes.filter((change) => !change.before)) {
    const kind = kindAt(session.worktree, path);
    const isBlocked = foldersAbove(path).some(
      (way) => kindAt(session.worktree, way) === "file" && !removed.has(way),
    );
    if (kind === "folder" && !isGitlink(after)) {
      tracked ??= await listFiles(store, before);
      if (filesUnder(session.worktree, path).some((file) => !tracked?.has(file))) taken.push(path);
    } else if ((kind && kind !== "folder") || isBlocked) taken.push(path);
  }
  if (taken.length === 0) return;
  throw new OmhError(
    "would_lose_work",
    `this would overwrite files in ${session.id} that git does not keep there`,
    {
      evidence: pathList(secrets, [...new Set(taken)]),
      remedy: `Move them aside (omh ${session.id} shell), or take them off carry_in, then run the command again.`,
    },
  );
}

/** The step from the captured files to `tree`, once it is known to overwrite nothing. */
export async function planFiles(
  context: WorkContext,
  found: Capture,
  tree: string,
  submodules: Ledger["submodules"],
) {
  const { scratch } = context;
  const { store } = found;
  const entries = await entriesAt(store, tree, Object.keys(submodules));
  const linked = Object.fromEntries(
    Object.entries(submodules).filter(([path]) => isGitlink(entries.get(path))),
  );
  const [before, after] = await Promise.all([
    withSubmodules(scratch, store, found.files, found.submodules),
    withSubmodules(scratch, store, tree, linked),
  ]);
  const changes = await diffTrees(store, before, after);
  await requireRoom(context, found, before, changes);
  return { files: { before, after }, changes, submodules: linked };
}

/** For an update that changes files. Only while the sandbox is paused, as it was when they were captured. */
export async function moveFiles(
  context: WorkContext,
  found: Capture,
  update: Update,
  stores: ObjectStore[],
): Promise<void> {
  const { session, scratch } = context;
  requireHere(session);
  requireUnmoved(session, found, await requireSameIndex(context, found));
  giveObjects(session, ...stores);
  await applyWhole(scratch, found.store, update);
}
