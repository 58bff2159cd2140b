import { existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { OmhError } from "../core/errors.ts";
import { makeDirectory, removeFile } from "../core/files.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Session } from "../core/session.ts";
import { treeOf } from "../git/commits.ts";
import { readConfig } from "../git/config.ts";
import { hostViewOf, registrationOf, WORK_DIR } from "../git/layout.ts";
import { isCurrent, isFilled, type Ledger, requireLedger } from "../git/ledger.ts";
import { readRefs } from "../git/refs.ts";
import { git } from "../git/run.ts";
import { type Scratch, withScratch } from "../git/scratch.ts";
import { branchCommit, updateRegisteredIndex } from "./branch.ts";
import { fill, type WorkspaceSettings } from "./fill.ts";
import { restoreGitPointer } from "./git-pointer.ts";
import { register } from "./registration.ts";
import { copyHookHelpers } from "./repositories.ts";
import { installIndex } from "./sandbox-repo/index-file.ts";
import { readHead } from "./sandbox-repo/refs.ts";
import { removeFromSandboxRepo } from "./sandbox-repo/write-names.ts";
import { indexOf } from "./snapshot.ts";
import { makeSubmoduleFolders, withSubmodules } from "./submodules.ts";

/** The folder appears whole or not at all: half of the files would look like deletions. */
async function remakeWorktree(scratch: Scratch, { submodules, sparse }: Ledger): Promise<void> {
  const { session } = scratch;
  const place = { ...scratch.view(), workTree: scratch.folder() };
  const tree = await treeOf(place, readHead(session).commit);
  await git(place, ["read-tree", "--reset", "-u", await withSubmodules(scratch, place, tree, submodules)]);
  writeFileSync(join(place.workTree, ".git"), `gitdir: ${registrationOf(session)}\n`, { flag: "wx" });
  installIndex(session, await indexOf(scratch, place, tree, sparse, place.index));
  // What a merge had brought in went with the files, so git must not go on to record it as merged.
  removeFromSandboxRepo(session, `${WORK_DIR}/MERGE_HEAD`);
  makeDirectory(dirname(session.worktree));
  renameSync(place.workTree, session.worktree);
  makeSubmoduleFolders(session, submodules);
  copyHookHelpers(session, await readConfig(session.repo));
}

async function registerAgain(session: Session, ledger: Ledger): Promise<void> {
  await register(session);
  const commit = await branchCommit(session);
  if (commit) await withScratch(session, (scratch) => updateRegisteredIndex(scratch, ledger.sparse, commit));
}

/** Before a container is made again: finishes a workspace whose launch was killed, and mends a damaged worktree. */
export async function repairWorkspace(
  session: Session,
  settings: WorkspaceSettings,
  reporter: Reporter,
): Promise<void> {
  if (!isFilled(requireLedger(session))) {
    mkdirSync(session.sandboxRepo, { recursive: true });
    await register(session);
    const [config, refs] = await Promise.all([readConfig(session.repo), readRefs(session.repo)]);
    return fill(session, { config, refs }, settings, reporter);
  }
  const ledger = requireLedger(session);
  // One that cannot be migrated yet is in use as it is.
  if (!isCurrent(ledger)) return;
  if (!existsSync(session.sandboxRepo)) {
    throw new OmhError("repository_damaged", `the sandbox's repository of ${session.id} is gone`, {
      remedy: `Take its files: omh ${session.id} commit --no-verify -m <message>\nThen carry on in a new session: omh --base ${session.branch} claude`,
    });
  }
  if (!existsSync(session.worktree)) {
    await withScratch(session, (scratch) => remakeWorktree(scratch, ledger));
    removeFile(hostViewOf(session).index);
    reporter.warn(
      `the worktree of ${session.id} was gone, and has been made again from the sandbox's last commit`,
    );
  }
  if (!existsSync(registrationOf(session))) await registerAgain(session, ledger);
  restoreGitPointer(session, reporter);
}
