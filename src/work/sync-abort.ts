import { OmhError } from "../core/errors.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Session } from "../core/session.ts";
import { diffTrees, editTree, indexLines, pathsOf } from "../git/changes.ts";
import { readCommits, treeOf } from "../git/commits.ts";
import { Identity } from "../git/identity.ts";
import { WORK_DIR } from "../git/layout.ts";
import { short } from "../git/refs.ts";
import { requireHere } from "../session/away.ts";
import { type Head, readIds, textAt } from "../workspace/sandbox-repo/refs.ts";
import { savingSnapshot } from "../workspace/sandbox-repo/turns.ts";
import { FORGETTING_OPERATION, movingHead, type Write } from "../workspace/sandbox-repo/update.ts";
import { ignoredAmong } from "../workspace/snapshot.ts";
import { type Capture, survey, withFiles } from "./capture/capture.ts";
import { changing, type WorkContext } from "./capture/context.ts";
import { whileHeld } from "./hold-sandbox.ts";
import { awaitLocks, moveFiles, planFiles } from "./move-sandbox.ts";
import { type Synced, type SyncOptions, stopForSync } from "./sync.ts";
import { tellAgent } from "./sync-note.ts";
import { requireNoTurn } from "./turn.ts";

/** Where the sandbox was before the merge or the rebase that has stopped. */
function headBefore(session: Session, { head, operation, staging }: Capture): Head {
  if (operation === "merge" || (!operation && staging.unmerged.length > 0)) return head;
  for (const folder of operation === "rebase" ? ["rebase-merge", "rebase-apply"] : []) {
    const [commit] = readIds(session, `${folder}/orig-head`);
    const ref = textAt(session, `${WORK_DIR}/${folder}/head-name`);
    if (commit) return { commit, ref: ref?.startsWith("refs/heads/") ? ref : undefined };
  }
  throw new OmhError(
    "nothing_to_do",
    `${session.id} is not in the middle of a merge or a rebase, so there is nothing to abort`,
    {
      remedy: `See its commits: omh ${session.id} log`,
    },
  );
}

/** Files that the sync committed become uncommitted again. One that was added by force must stay in the index. */
async function withoutCheckpoint({ session, ledger }: WorkContext, { store }: Capture, commit: string) {
  const [checkpoint] =
    commit === ledger.beforeSync?.checkpoint ? await readCommits(store, ["-1", commit]) : [];
  const [parent] = checkpoint?.parents ?? [];
  if (!parent) return { commit, staged: [] };
  const added = (await diffTrees(store, parent, commit)).filter(({ before }) => !before);
  const ignored = await ignoredAmong(session, pathsOf(added));
  return { commit: parent, staged: added.filter(({ path }) => ignored.has(path)) };
}

async function abort(context: WorkContext, dryRun: boolean): Promise<Synced> {
  const { session, scratch, config, ledger } = context;
  const found = await withFiles(context, await survey(context));
  const { store, staging } = found;
  const before = headBefore(session, found);
  // As with git's own abort, edits to other files stay.
  const moved = await diffTrees(store, found.tree, before.commit);
  const touched = new Set([...pathsOf(staging.staged), ...staging.unmerged, ...pathsOf(moved)]);
  const edits = (await diffTrees(store, found.files, before.commit)).filter(({ path }) => touched.has(path));
  const after = await editTree(scratch, store, found.files, edits);
  const wanted = { ...ledger.submodules, ...ledger.beforeSync?.submodules };
  const { files, changes, submodules } = await planFiles(context, found, after, wanted);
  const { commit, staged } = await withoutCheckpoint(context, found, before.commit);
  const aborted: Synced = {
    id: session.id,
    base: short(commit),
    outcome: "aborted",
    files: changes.length,
    conflicts: [],
  };
  if (dryRun) return aborted;

  const identity = await Identity.of(session.repo, config);
  const tree = await treeOf(store, commit);
  const attaching: Write = [`${WORK_DIR}/HEAD`, before.ref ? `ref: ${before.ref}\n` : `${commit}\n`];
  const writes = [
    ...savingSnapshot(session, store, identity, found.files, found.head.commit, "Before sync --abort"),
    ...movingHead(session, before, commit, identity.committer, "sync --abort"),
    attaching,
    ...FORGETTING_OPERATION,
  ];
  const index = { tree, entries: indexLines(staged, tree), conflicts: [], flags: staging.flags };
  const update = { from: found.head.commit, to: [commit], files, index, writes };
  await moveFiles(context, found, { ...update, ledger: { ...ledger, submodules, beforeSync: undefined } }, [
    store,
  ]);
  tellAgent(session, `aborted the ${found.operation ?? "merge"}`, changes);
  return aborted;
}

/** Takes a session back to before the merge or rebase that has stopped. What had been resolved becomes a snapshot. */
export function abortSync(
  session: Session,
  { down, dryRun = false }: SyncOptions,
  reporter: Reporter,
): Promise<Synced> {
  return changing(session, async (context) => {
    requireHere(session);
    const wayOut = `omh ${session.id} sync --abort --down`;
    if (!down) await requireNoTurn(session, wayOut);
    if (dryRun) return abort(context, true);
    if (down) await stopForSync(session);
    await awaitLocks(session);
    return whileHeld(session, wayOut, reporter, () => abort(context, false));
  });
}
