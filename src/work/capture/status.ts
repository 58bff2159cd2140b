import { readdirSync } from "node:fs";
import type { Session } from "../../core/session.ts";
import { inFolder, kindAt } from "../../core/untrusted.ts";
import { type Edit, isGitlink, pathsOf } from "../../git/changes.ts";
import { treeOf } from "../../git/commits.ts";
import type { Ledger } from "../../git/ledger.ts";
import { textOf, underAny } from "../../git/raw.ts";
import type { ObjectStore, Scratch } from "../../git/scratch.ts";
import type { Carried } from "../../secrets/record.ts";
import { omhPaths } from "../../secrets/secrets.ts";
import { readStaging, type Staging } from "../../workspace/sandbox-repo/index-file.ts";
import { type Edits, editsAgainst, ignoredAmong } from "../../workspace/snapshot.ts";
import { entriesAt, withSubmodules } from "../../workspace/submodules.ts";
import { agentExcludes } from "./agent-excludes.ts";

/** What `git add -A` in the sandbox would commit, worked out on the host. All paths are raw. */
export interface Uncommitted {
  /** To be read from the disk. */
  paths: string[];
  /** To be taken from the sandbox's index, since the disk does not show them. */
  entries: Edit[];
  /** Folders that are repositories themselves. */
  nested: string[];
  inSubmodules: string[];
  /** Changed files that the agent has told its own git to pass over. They do not land, but they are work. */
  passedOver: string[];
}

/** What the worktree is compared with. It holds until the sandbox's HEAD or index changes. */
export interface Baseline {
  tree: string;
  /** The submodules that have files in the worktree, and `tree` with those files. */
  submodules: Ledger["submodules"];
  shown: string;
  staging: Staging;
}

export const uncommittedPaths = ({ paths, entries, nested, inSubmodules }: Uncommitted): string[] => [
  ...new Set([...paths, ...pathsOf(entries), ...nested, ...inSubmodules]),
];

/** One that the agent has removed, files and all, is gone. One that it has only left behind still holds no work. */
async function presentSubmodules(
  { worktree }: Session,
  store: ObjectStore,
  tree: string,
  { submodules }: Ledger,
) {
  const entries = await entriesAt(store, tree, Object.keys(submodules));
  const hasFiles = (path: string) =>
    kindAt(worktree, path) === "folder" &&
    inFolder(worktree, textOf(path), (folder) => readdirSync(folder))?.length;
  const isPresent = ([path]: [string, string]) =>
    entries.has(path) ? isGitlink(entries.get(path)) : hasFiles(path);
  return Object.fromEntries(Object.entries(submodules).filter(isPresent));
}

/** `known` spares the questions whose answers the caller has. */
export async function readBaseline(
  scratch: Scratch,
  store: ObjectStore,
  ledger: Ledger,
  head: string,
  known: Partial<Pick<Baseline, "tree" | "staging">> = {},
): Promise<Baseline> {
  const [tree, staging] = await Promise.all([
    known.tree ?? treeOf(store, head),
    known.staging ?? readStaging(scratch, store, head),
  ]);
  const submodules = await presentSubmodules(scratch.session, store, tree, ledger);
  return { tree, staging, submodules, shown: await withSubmodules(scratch, store, tree, submodules) };
}

export async function sortEdits(
  session: Session,
  carried: Carried,
  baseline: Baseline,
  edits: Edits,
): Promise<Uncommitted> {
  const { staged, unmerged, flags } = baseline.staging;
  const { isOmhs } = omhPaths(carried);
  const isInSubmodule = underAny(Object.keys(baseline.submodules));
  const isOnDisk = (path: string) => kindAt(session.worktree, path) === "file";
  const flagged = new Set(Object.values(flags).flat());
  const known = new Set([...pathsOf(staged), ...unmerged]);

  const unknown = [...edits.untracked, ...edits.nested].filter((path) => !known.has(path) && !isOmhs(path));
  const unstaged = pathsOf(staged.filter(({ path, after }) => !after && isOnDisk(path)));
  const patterns = unknown.length + unstaged.length > 0 ? agentExcludes(session) : "";
  const ignored = await ignoredAmong(session, [...(patterns ? unknown : []), ...unstaged], patterns);

  const isOnlyStaged = ({ path, before, after }: (typeof staged)[number]) =>
    isGitlink(before) ||
    isGitlink(after) ||
    flagged.has(path) ||
    (!after && (ignored.has(path) || !isOnDisk(path)));
  const forced = pathsOf(staged.filter(({ path, before }) => !before && isOnDisk(path)));
  const seen = [...new Set([...edits.tracked, ...edits.untracked, ...forced, ...unmerged])].filter(
    (path) => !isOmhs(path),
  );
  const isPassedOver = (path: string) => ignored.has(path) || flagged.has(path);
  const nested = edits.nested.filter((path) => !isOmhs(path));
  return {
    paths: seen.filter((path) => !isPassedOver(path) && !isInSubmodule(path)),
    entries: staged.filter((change) => isOnlyStaged(change) && !isOmhs(change.path)),
    nested: nested.filter((path) => !isPassedOver(path)),
    inSubmodules: seen.filter((path) => isInSubmodule(path) && !unmerged.includes(path)),
    passedOver: [...seen, ...nested].filter((path) => isPassedOver(path) && kindAt(session.worktree, path)),
  };
}

export async function readUncommitted(
  scratch: Scratch,
  store: ObjectStore,
  ledger: Ledger,
  carried: Carried,
  baseline: Baseline,
) {
  return sortEdits(
    scratch.session,
    carried,
    baseline,
    await editsAgainst(scratch, store, baseline.shown, ledger.sparse),
  );
}
