import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { killPoint } from "../core/kill-point.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Session } from "../core/session.ts";
import { allDone } from "../core/settled.ts";
import { branchCommit } from "./branch.ts";
import type { GitConfig } from "./config.ts";
import { withChangesOf } from "./dirty.ts";
import { hasFilters } from "./filters/table.ts";
import { hasPersonalFilters } from "./filters/user-filters.ts";
import { branchNames, commitsIn } from "./history/names.ts";
import { giveRange, shareFirst } from "./history/share.ts";
import { branchRef, copyIndex, lensOf, registrationOf, WORK_DIR, writeFiles } from "./layout.ts";
import { type Ledger, NEW_LEDGER, requireLedger, union, writeLedger } from "./ledger.ts";
import { writePlaceholder } from "./objects.ts";
import { fetchShown, type Preparation, smudgeFiles } from "./prepare-files.ts";
import { rawOf } from "./raw.ts";
import type { Refs } from "./refs.ts";
import { copyHookHelpers, makeLens, makeShadow } from "./repositories.ts";
import { git, type Place, usersRepo } from "./run.ts";
import { type Scratch, withScratch } from "./scratch.ts";
import { START_REF } from "./shadow/refs.ts";
import { indexOf, markLens } from "./snapshot.ts";
import { sparsePatterns } from "./sparse.ts";
import { gitlinksIn, makeSubmoduleFolders, shareSubmodules, withSubmodules } from "./submodules.ts";

export interface WorkspaceSettings {
  carry_in?: readonly string[];
  history?: "none" | "trunk";
  /** For a stranger's code: see `Given`. */
  isPublic?: boolean;
  /** Whether somebody is waiting for a prompt. */
  isAttended?: boolean;
}

function checkOut({ worktree }: Session, place: Place, tree: string): Promise<string> {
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
  const lens = lensOf(session);
  await checkOut(session, lens, tree);
  markLens(session, tree);
  if (isPublic) return {};
  const index = readFileSync(lens.index);
  if (index.includes(".gitattributes") || hasPersonalFilters(preparation.config))
    await smudgeFiles(scratch, preparation, commit);
  const gitlinks = index.includes(".gitmodules") ? await gitlinksIn(lens, tree) : new Map<string, string>();
  if (gitlinks.size === 0 && !hasFilters(session)) return {};

  const submodules = await shareSubmodules(scratch, gitlinks, preparation.reporter);
  const shown = await withSubmodules(scratch, lens, tree, submodules);
  if (hasFilters(session)) rmSync(lens.index);
  await checkOut(session, lens, shown);
  markLens(session, shown);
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
  const store = lensOf(session);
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

/** The sandbox's index and the one that the user's own git sees know which files are unchanged, as the lens's does. */
async function placeIndexes(scratch: Scratch, { base, sparse, submodules }: Ledger): Promise<void> {
  const { session } = scratch;
  const lens = lensOf(session);
  const hasSubmodules = Object.keys(submodules).length > 0;
  const index = hasSubmodules ? await indexOf(scratch, lens, base.tree, sparse) : lens.index;
  copyIndex(index, join(session.shadow, WORK_DIR, "index"));
  copyIndex(index, join(registrationOf(session), "index"));
}

/** Makes the branch, the files and the sandbox's repository. No agent has run here yet, so nothing is hostile. */
export async function fill(
  session: Session,
  { config, refs }: { config: GitConfig; refs: Refs },
  { carry_in = [], history = "trunk", isPublic, isAttended = false }: WorkspaceSettings,
  reporter: Reporter,
): Promise<void> {
  const { repo, base, dirtyFrom, ignoreFiles, follows } = requireLedger(session);
  const { commit } = base;
  const sparse = sparsePatterns(session, config);
  const shape = { config, sparse, likeId: commit, isPublic };
  const preparation = { config, sparse, reporter };
  rmSync(lensOf(session).gitDir, { recursive: true, force: true });
  makeLens(session, shape);
  makeShadow(session, shape);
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
      ...{ repo, base, dirtyFrom, ignoreFiles, follows, sparse, submodules, upstream },
      bases: [commit],
      tip: commit,
    };
    await placeIndexes(scratch, ledger);
    killPoint("files-placed");
    const start = await placeChanges(scratch, ledger, preparation, carry_in);
    writeFiles(session.shadow, { [branchRef(session)]: `${commit}\n`, [START_REF]: `${start}\n` });
    writeLedger(session, { ...ledger, hookHelpers: copyHookHelpers(session, config), isFilled: true });
  });
}
