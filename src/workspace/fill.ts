import { readFileSync } from "node:fs";
import { join } from "node:path";
import { allDone } from "../core/all-done.ts";
import { removeAll, removeFile } from "../core/files.ts";
import { killPoint } from "../core/kill-point.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Session } from "../core/session.ts";
import type { GitConfig } from "../git/config.ts";
import { settingsOfWorktree } from "../git/file-system.ts";
import { hasFilters } from "../git/filters/table.ts";
import { hasPersonalFilters } from "../git/filters/user-filters.ts";
import { branchRef, copyIndex, hostViewOf, registrationOf, WORK_DIR, writeFiles } from "../git/layout.ts";
import { type Ledger, NEW_LEDGER, requireLedger, union, writeLedger } from "../git/ledger.ts";
import { writePlaceholder } from "../git/objects.ts";
import { rawOf } from "../git/raw.ts";
import type { Refs } from "../git/refs.ts";
import { type GitLocation, git, usersRepo } from "../git/run.ts";
import { type Scratch, withScratch } from "../git/scratch.ts";
import { branchCommit } from "./branch.ts";
import { withChangesOf } from "./dirty.ts";
import { branchNames, commitsIn } from "./history/names.ts";
import { giveRange, shareFirst } from "./history/share.ts";
import { fetchShown, type Preparation, smudgeFiles } from "./prepare-files.ts";
import { backdateFiles } from "./racy-index.ts";
import { copyHookHelpers, makeHostView, makeSandboxRepo } from "./repositories.ts";
import { START_REF } from "./sandbox-repo/refs.ts";
import { indexOf, markHostView } from "./snapshot.ts";
import { sparsePatterns } from "./sparse.ts";
import { gitlinksIn, makeSubmoduleFolders, shareSubmodules, withSubmodules } from "./submodules.ts";

export interface WorkspaceSettings {
  carry_in?: readonly string[];
  history?: "none" | "trunk";
  /** For a stranger's code: see `Given`. */
  isPublic?: boolean;
  /** Whether somebody is waiting for a prompt. */
  isAttended?: boolean;
  /** Whether the sandbox reads the worktree through a virtual machine's shared folder. */
  isOnShare?: boolean;
}

function checkOut({ worktree }: Session, place: GitLocation, tree: string): Promise<string> {
  return git({ ...place, workTree: worktree }, ["read-tree", "--reset", "-u", tree]);
}

async function createBranch(session: Session, commit: string): Promise<void> {
  const args = ["update-ref", "-m", "omh: new session", branchRef(session), commit, ""];
  await git(usersRepo(session.repo), args).catch(async (error) => {
    // A launch that was killed may have come this far already.
    if ((await branchCommit(session)) !== commit) throw error;
  });
}

/** Checks the base out as it is stored. The few repositories with filters or submodules then get more. */
async function placeFiles(
  scratch: Scratch,
  { commit, tree }: Ledger["base"],
  preparation: Preparation,
  isPublic: boolean | undefined,
): Promise<Ledger["submodules"]> {
  const { session } = scratch;
  const hostView = hostViewOf(session);
  await checkOut(session, hostView, tree);
  markHostView(session, tree);
  if (isPublic) return {};
  const index = readFileSync(hostView.index);
  if (index.includes(".gitattributes") || hasPersonalFilters(preparation.config))
    await smudgeFiles(scratch, preparation, commit);
  const gitlinks = index.includes(".gitmodules")
    ? await gitlinksIn(hostView, tree)
    : new Map<string, string>();
  if (gitlinks.size === 0 && !hasFilters(session)) return {};

  const submodules = await shareSubmodules(scratch, gitlinks, preparation.reporter);
  const shown = await withSubmodules(scratch, hostView, tree, submodules);
  if (hasFilters(session)) removeFile(hostView.index);
  await checkOut(session, hostView, shown);
  markHostView(session, shown);
  makeSubmoduleFolders(session, submodules);
  return submodules;
}

/** Copies the checkout's uncommitted changes in, and returns a commit of them, which is where `s undo` ends. */
async function placeChanges(
  scratch: Scratch,
  ledger: Ledger,
  preparation: Preparation,
  carryIn: readonly string[],
) {
  const { session } = scratch;
  const { base, dirtyFrom, submodules } = ledger;
  if (!dirtyFrom) return base.commit;
  const store = hostViewOf(session);
  const carried = carryIn.map((entry) => rawOf(join(entry, ".")));
  const context = { ...preparation, submodules: Object.keys(submodules), carried };
  const dirty = await withChangesOf(scratch, dirtyFrom, base.tree, context);
  const start = writePlaceholder(store.objects, dirty, base.commit);
  await giveRange(scratch, [start, `^${base.commit}`]);
  const index = scratch.path();
  copyIndex(store.index, index);
  await checkOut(session, { ...store, index }, await withSubmodules(scratch, store, dirty, submodules));
  return start;
}

/** The sandbox's index and the one that the user's own git sees know which files are unchanged, as the host view's does. */
async function placeIndexes(scratch: Scratch, { base, sparse, submodules }: Ledger): Promise<void> {
  const { session } = scratch;
  const hostView = hostViewOf(session);
  const hasSubmodules = Object.keys(submodules).length > 0;
  const index = hasSubmodules ? await indexOf(scratch, hostView, base.tree, sparse) : hostView.index;
  copyIndex(index, join(session.sandboxRepo, WORK_DIR, "index"));
  copyIndex(index, join(registrationOf(session), "index"));
}

/** Makes the branch, the files and the sandbox's repository. No agent has run here yet, so nothing is hostile. */
export async function fill(
  session: Session,
  { config, refs }: { config: GitConfig; refs: Refs },
  { carry_in = [], history = "trunk", isPublic, isAttended = false, isOnShare }: WorkspaceSettings,
  reporter: Reporter,
): Promise<void> {
  const { base, dirtyFrom, ignoreFiles, follows } = requireLedger(session);
  const { commit } = base;
  const sparse = sparsePatterns(session, config);
  const shape = { config, sparse, likeId: commit, isPublic, fileSystem: settingsOfWorktree(session) };
  const preparation = { config, sparse, reporter };
  removeAll(hostViewOf(session).gitDir);
  makeHostView(session, shape);
  makeSandboxRepo(session, shape);
  const names = branchNames(refs, config, [follows], isPublic);

  await withScratch(session, async (scratch) => {
    await fetchShown(scratch, preparation, commit);
    const kind = { history, isPublic, isPartial: config.isThin || undefined };
    const [submodules] = await allDone([
      placeFiles(scratch, base, preparation, isPublic),
      shareFirst(scratch, { ...kind, commit, names, mayDefer: isAttended }),
      createBranch(session, commit),
    ]);
    const upstream = union(commitsIn(names), follows ? [commit] : []);
    const ledger: Ledger = {
      ...NEW_LEDGER,
      ...{ base, dirtyFrom, ignoreFiles, follows, sparse, submodules, upstream },
      bases: [commit],
      tip: commit,
    };
    if (isOnShare) await backdateFiles(session);
    await placeIndexes(scratch, ledger);
    killPoint("files-placed");
    const start = await placeChanges(scratch, ledger, preparation, carry_in);
    writeFiles(session.sandboxRepo, { [branchRef(session)]: `${commit}\n`, [START_REF]: `${start}\n` });
    writeLedger(
      session,
      { ...ledger, hookHelpers: copyHookHelpers(session, config), isFilled: true },
      "soon",
    );
  });
}
