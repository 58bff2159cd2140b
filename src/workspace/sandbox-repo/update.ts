import { removeFile } from "../../core/files.ts";
import { killPoint } from "../../core/kill-point.ts";
import type { Session } from "../../core/session.ts";
import { jsonStore } from "../../core/store.ts";
import { writeUntrustedFlushed } from "../../core/untrusted.ts";
import { addToIndex, diffTrees } from "../../git/changes.ts";
import { editIndex, WORK_DIR } from "../../git/layout.ts";
import { type Ledger, writeLedger } from "../../git/ledger.ts";
import { bytesOf, nulSeparated, rawOf } from "../../git/raw.ts";
import { type GitLocation, git, gitFields } from "../../git/run.ts";
import type { ObjectStore, Scratch } from "../../git/scratch.ts";
import { editsAgainst, indexOf, snapshot } from "../snapshot.ts";
import { flagEntries, hiddenBy } from "../sparse.ts";
import { makeSubmoduleFolders } from "../submodules.ts";
import { installIndex, type Staging } from "./index-file.ts";
import { journalOf } from "./journal.ts";
import { type Head, readHead, textAt } from "./refs.ts";
import { removeFromSandboxRepo } from "./write-names.ts";

/** Changing a session's files, index and refs from the host, as git in the sandbox would have. */

/** A file of the sandbox's repository with its new content, raw, or null to remove it. */
export type Write = [path: string, content: string | null];

/** The sandbox must have been given every object that this names. */
export interface Update {
  /** The sandbox's HEAD before, and where the writes take it. */
  from: string;
  to: string[];
  /** The worktree, with its submodules' files, before and after. */
  files?: { before: string; after: string } | undefined;
  /** The new index: a tree, lines for `update-index --index-info`, and the flags that the old one had. */
  index?: { tree: string; entries: string[]; conflicts: string[]; flags: Staging["flags"] } | undefined;
  writes: Write[];
  ledger: Ledger;
}

/** Writes that move a branch or a detached HEAD, so that `git reflog` there shows what omh did. */
export function movingRef(
  session: Session,
  head: Head,
  to: string,
  ident: string,
  why: string,
  logs: string[] = [],
): Write[] {
  if (head.commit === to) return [];
  const entry = `${head.commit} ${to} ${ident}\t${rawOf(`omh: ${why}`)}\n`;
  return [
    ...[...logs, ...(head.ref ? [`logs/${head.ref}`] : [])].map(
      (log): Write => [log, `${rawOf(textAt(session, log) ?? "")}\n${entry}`.trimStart()],
    ),
    [head.ref ?? `${WORK_DIR}/HEAD`, `${to}\n`],
  ];
}

/** Writes that move the sandbox's HEAD as `git commit` would. */
export function movingHead(session: Session, head: Head, to: string, ident: string, why: string): Write[] {
  return movingRef(session, head, to, ident, why, [`${WORK_DIR}/logs/HEAD`]);
}

/** Writes that end a merge, a rebase or a cherry-pick. */
export const FORGETTING_OPERATION: Write[] = [
  ...["MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "MERGE_RR", "AUTO_MERGE", "SQUASH_MSG"],
  ...["REBASE_HEAD", "CHERRY_PICK_HEAD", "rebase-merge", "rebase-apply"],
].map((name) => [`${WORK_DIR}/${name}`, null]);

/** It also has git read again the files whose times have changed, which it would otherwise refuse to replace. */
const refresh = (place: GitLocation) =>
  git(place, ["update-index", "-q", "--unmerged", "--ignore-submodules", "--ignore-missing", "--refresh"], {
    allow: [1],
    // The host view's record of unchanged folders holds only on the host, and git in the sandbox would warn of it.
    config: ["core.untrackedCache=false"],
  });

async function writeFiles(
  scratch: Scratch,
  store: ObjectStore,
  { files, index, ledger }: Update,
): Promise<string | undefined> {
  if (!files || files.before === files.after) return undefined;
  const { session } = scratch;
  const place = {
    ...store,
    index: await indexOf(scratch, store, files.before, ledger.sparse),
    workTree: session.worktree,
  };
  await refresh(place);
  await git(place, ["read-tree", "-m", "-u", files.before, files.after]);
  if (ledger.sparse !== undefined && index?.conflicts.length) {
    const present = new Set(await gitFields(place, ["ls-files", "-z"]));
    const input = nulSeparated(index.conflicts.filter((path) => present.has(path)));
    await git(place, ["checkout-index", "-f", "--ignore-skip-worktree-bits", "-z", "--stdin"], { input });
  }
  makeSubmoduleFolders(session, ledger.submodules);
  killPoint("files-written");
  return place.index;
}

async function makeIndex(
  scratch: Scratch,
  store: ObjectStore,
  { index, ledger }: Update,
  known: string | undefined,
) {
  if (!index) return undefined;
  const { tree, entries, conflicts, flags } = index;
  const place = { ...store, index: await indexOf(scratch, store, tree, undefined, known) };
  const wanted = {
    ...flags,
    "skip-worktree": [...flags["skip-worktree"], ...(await hiddenBy(scratch, store, ledger.sparse, tree))],
  };
  await editIndex(place.index, async () => {
    await addToIndex(place, entries);
    if (Object.values(wanted).every(({ length }) => length === 0)) return;
    const resolved = new Set(await gitFields(place, ["ls-files", "-z"]));
    for (const path of conflicts) resolved.delete(path);
    for (const [flag, paths] of Object.entries(wanted))
      await flagEntries(
        scratch,
        place,
        flag,
        paths.filter((path) => resolved.has(path)),
      );
  });
  await refresh({ ...place, workTree: scratch.session.worktree });
  return place.index;
}

/** `beforeWrites` may still call it off, if it changes no file. */
export async function applyUpdate(
  scratch: Scratch,
  store: ObjectStore,
  update: Update,
  beforeWrites = () => {},
): Promise<void> {
  const { session } = scratch;
  const index = await makeIndex(scratch, store, update, await writeFiles(scratch, store, update));
  beforeWrites();
  if (index) installIndex(session, index);
  killPoint("index-installed");
  for (const [path, content] of update.writes) {
    if (content === null) removeFromSandboxRepo(session, path);
    else writeUntrustedFlushed(session.sandboxRepo, path, bytesOf(content));
  }
  killPoint("refs-written");
  writeLedger(session, update.ledger);
}

const journals = jsonStore<Update>(1, "now");

/** Half of an update would look like the agent's own edits, so it is written down first. Only while the sandbox cannot run. */
export async function applyWhole(scratch: Scratch, store: ObjectStore, update: Update): Promise<void> {
  journals.write(journalOf(scratch.session), update);
  killPoint("update-recorded");
  await applyUpdate(scratch, store, update);
  removeFile(journalOf(scratch.session));
}

/** Where the files have got to, or undefined if anybody but that update has changed one. */
async function filesReached(
  scratch: Scratch,
  store: ObjectStore,
  { before, after }: NonNullable<Update["files"]>,
  sparse: string | undefined,
) {
  const wanted = new Map((await diffTrees(store, before, after)).map((change) => [change.path, change]));
  const { tracked, untracked } = await editsAgainst(scratch, store, before, sparse);
  const added = [...wanted.values()].flatMap(({ path, before }) => (before ? [] : path));
  const now = await snapshot(
    scratch,
    store,
    before,
    [...new Set([...tracked, ...untracked, ...added])].filter((path) => wanted.has(path)),
  );
  const isOurs = (await diffTrees(store, before, now)).every(
    ({ path, after }) => !after || after === wanted.get(path)?.after,
  );
  return isOurs ? now : undefined;
}

/** Finishes the update of an omh that was killed, unless the agent has carried on since. Only while the sandbox cannot run. */
export async function finishUpdate(scratch: Scratch): Promise<void> {
  const { session } = scratch;
  const update = journals.read(journalOf(session));
  if (!update) return;
  const { from, to, files, ledger } = update;
  const store = scratch.view();
  if ([from, ...to].includes(readHead(session).commit)) {
    const before = files && (await filesReached(scratch, store, files, ledger.sparse));
    if (!files || before)
      await applyUpdate(scratch, store, {
        ...update,
        files: files && before ? { ...files, before } : undefined,
      });
  }
  removeFile(journalOf(session));
}
