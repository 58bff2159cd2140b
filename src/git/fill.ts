import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { readText } from "../core/files.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Session } from "../core/session.ts";
import { allDone } from "../core/settled.ts";
import { branchCommit, updateRegisteredIndex } from "./branch.ts";
import type { GitConfig } from "./config.ts";
import { currentCheckout, withChangesOf } from "./dirty.ts";
import { hasPersonalFilters } from "./filters.ts";
import { branchRef, copyIndex, lensOf, registrationOf, WORK_DIR, writeFiles } from "./layout.ts";
import { type Ledger, requireLedger, writeLedger } from "./ledger.ts";
import { writeCommit } from "./objects.ts";
import { type Projection, plainOf } from "./plain.ts";
import { rawOf } from "./raw.ts";
import { short } from "./refs.ts";
import { copyHookHelpers, copyShallowBoundary, makeLens, makeShadow } from "./repositories.ts";
import { git, usersRepo } from "./run.ts";
import { lines, withScratch } from "./scratch.ts";
import { markLens } from "./snapshot.ts";

export interface WorkspaceSettings extends Pick<Projection, "asStored"> {
  carry_in?: readonly string[];
  history?: string;
}

function checkOut(session: Session, tree: string, index = lensOf(session).index): Promise<string> {
  return git({ ...lensOf(session), index, workTree: session.worktree }, ["read-tree", "--reset", "-u", tree]);
}

async function packForSandbox(session: Session, wanted: string[]): Promise<void> {
  const flags = ["-q", "--revs", "--window=0", "--delta-base-offset", "--missing=allow-any"];
  await git(lensOf(session), ["pack-objects", ...flags, join(session.shadow, "objects/pack/pack")], {
    input: lines(wanted),
    // The user's repository has all of this, so it need not wait for the disk.
    config: ["core.fsync=none"],
  });
}

async function createBranch(session: Session, commit: string): Promise<void> {
  const args = ["update-ref", "-m", "omh: new session", branchRef(session), commit, ""];
  await git(usersRepo(session.repo), args).catch(async (error) => {
    // A launch that was killed may have come this far already.
    if ((await branchCommit(session)) !== commit) throw error;
  });
}

function sparsePatterns(session: Session, config: GitConfig): string | undefined {
  if (!config.isOn("core.sparsecheckout")) return undefined;
  const gitDirs = [currentCheckout(session.repo).gitDir, session.repo.commonDir];
  return gitDirs.map((gitDir) => readText(join(gitDir, "info/sparse-checkout"))).find(Boolean);
}

/** Whether a commit with this index can have no filter and no submodule. It costs no process. */
function isSurelyPlain(index: Buffer, config: GitConfig): boolean {
  return !hasPersonalFilters(config) && !index.includes(".gitattributes") && !index.includes(".gitmodules");
}

/** Checks the base out and packs it. Most repositories need no projection, so that is tried first. */
async function placeBase(
  session: Session,
  { base }: Ledger,
  context: Projection & { history: string[] },
): Promise<Pick<Ledger, "submodules" | "isProjected"> & { tree: string }> {
  const { config, sparse, history } = context;
  const place = (tree: string) => {
    rmSync(join(session.shadow, "objects"), { recursive: true, force: true });
    writeFiles(session.shadow, { "objects/pack/": "", [`${WORK_DIR}/`]: "" });
    return allDone([checkOut(session, tree), packForSandbox(session, [tree, ...history])]);
  };
  const isWhole = sparse === undefined && !config.isThin;
  if (isWhole) {
    await place(base.tree);
    if (isSurelyPlain(readFileSync(lensOf(session).index), config))
      return { tree: base.tree, submodules: [] };
  }
  const { tree, submodules, isProjected } = await withScratch(session, (scratch) =>
    plainOf(scratch, context, base.commit),
  );
  if (!isWhole || tree !== base.tree) await place(tree);
  return { tree, submodules, isProjected };
}

/** Makes the branch, the files and the sandbox's repository. No agent has run here yet, so nothing is hostile. */
export async function fill(
  session: Session,
  config: GitConfig,
  settings: WorkspaceSettings,
  reporter: Reporter,
): Promise<void> {
  const registered = requireLedger(session);
  const { name, commit } = registered.base;
  const lens = lensOf(session);
  makeLens(session, config, commit);
  const sparse = sparsePatterns(session, config);
  const history = settings.history === "trunk" ? [commit] : [];
  const [{ tree, submodules, isProjected }] = await allDone([
    placeBase(session, registered, { config, sparse, reporter, history, asStored: settings.asStored }),
    createBranch(session, commit),
  ]);
  const ledger = {
    ...registered,
    base: { name, commit, tree },
    tip: { commit, tree },
    submodules,
    isProjected,
    sparse,
  };

  const objects = join(session.shadow, "objects");
  const first = { tree, parents: history, message: `Start from ${name} at ${short(commit)}` };
  const seed = history.length > 0 && tree === registered.base.tree ? commit : writeCommit(objects, first);
  if (history.length > 0) copyShallowBoundary(session);
  markLens(session, tree);
  copyIndex(lens.index, join(session.shadow, WORK_DIR, "index"));
  if (isProjected) await withScratch(session, (scratch) => updateRegisteredIndex(scratch, ledger, commit));
  else copyIndex(lens.index, join(registrationOf(session), "index"));

  const { dirtyFrom } = ledger;
  const start = !dirtyFrom
    ? seed
    : await withScratch(session, async (scratch) => {
        const carried = (settings.carry_in ?? []).map((entry) => rawOf(join(entry, ".")));
        const dirty = await withChangesOf(scratch, dirtyFrom, tree, {
          config,
          submodules,
          carried,
          reporter,
        });
        const index = scratch.path();
        copyIndex(lens.index, index);
        await allDone([checkOut(session, dirty, index), packForSandbox(session, [dirty, `^${tree}`])]);
        return writeCommit(objects, { tree: dirty, parents: [seed], message: "Your uncommitted changes" });
      });
  makeShadow(session, config, seed, start);
  const hookHelpers = copyHookHelpers(session, config);
  writeLedger(session, { ...ledger, hookHelpers, seed: { commit: seed, tree }, handovers: [seed] });
}
