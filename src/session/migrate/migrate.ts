import { ignored } from "../../core/debug.ts";
import { isOmhError, OmhError } from "../../core/errors.ts";
import { silentReporter } from "../../core/reporter.ts";
import type { Repo } from "../../core/session.ts";
import { IF_PRESENT, listCommits, mergeBase, readCommits, subjectOf, treeOf } from "../../git/commits.ts";
import { type GitConfig, readConfig } from "../../git/config.ts";
import { settingsOfWorktree } from "../../git/file-system.ts";
import { hasFilters } from "../../git/filters/table.ts";
import { type Ledger, NEW_LEDGER, requireLedger, union, writeLedger } from "../../git/ledger.ts";
import { type Refs, readRefs, refNamed, trunkName } from "../../git/refs.ts";
import type { ObjectStore, Scratch } from "../../git/scratch.ts";
import { not, typesOf } from "../../git/transfer.ts";
import { loadSettings } from "../../profile/profile.ts";
import { branchCommit, branchIsGone } from "../../workspace/branch.ts";
import { giveObjects } from "../../workspace/history/given.ts";
import { branchNames, commitsIn } from "../../workspace/history/names.ts";
import { shareCommits, shareFirst } from "../../workspace/history/share.ts";
import { smudgeFiles } from "../../workspace/prepare-files.ts";
import { makeHostView } from "../../workspace/repositories.ts";
import { readHead } from "../../workspace/sandbox-repo/refs.ts";
import { applyWhole } from "../../workspace/sandbox-repo/update.ts";
import { gitlinksIn, shareSubmodules } from "../../workspace/submodules.ts";
import { requireHere } from "../away.ts";
import { readRecord } from "../records.ts";
import type { OldLedger } from "./format-1.ts";
import { MustStop } from "./format-1.ts";
import { moveRepository } from "./repository.ts";

/** A landing that was killed after the branch had moved has happened. */
async function withIntent(
  users: ObjectStore,
  { intent, ...old }: OldLedger,
  branch: string,
): Promise<OldLedger> {
  const isPresent = intent && (await typesOf(users, [intent.tip.commit])).size > 0;
  return isPresent && (await mergeBase(users, intent.tip.commit, branch)) === intent.tip.commit
    ? { ...old, ...intent }
    : old;
}

/** The user's commit that the seed stood for. After a sync, only the seed's message still names it. */
async function startOf(
  scratch: Scratch,
  users: ObjectStore,
  old: OldLedger,
  branch: string,
): Promise<string> {
  const { session } = scratch;
  const [first] = old.syncs ?? [];
  const candidates = first ? [old.seed.commit, first.from.commit] : [old.base.commit];
  if (first) {
    const [seed] = await readCommits(scratch.view(), [IF_PRESENT, "-1", old.seed.commit]);
    const prefix = / at ([0-9a-f]{7})$/.exec(seed ? subjectOf(seed) : "")?.[1];
    if (prefix)
      candidates.splice(1, 0, ...(await listCommits(users, [branch])).filter((id) => id.startsWith(prefix)));
  }
  const present = await typesOf(users, candidates);
  const start = candidates.find((id) => present.has(id));
  if (start) return start;
  throw new OmhError(
    "store_damaged",
    `your repository no longer has the commit that ${session.id} started from, so the session cannot be migrated`,
    {
      remedy: `Fetch ${candidates.at(-1)} again, or copy what you need from ${session.worktree}.`,
    },
  );
}

async function followedBy(
  repo: Repo,
  old: OldLedger,
  refs: Refs,
  config: GitConfig,
): Promise<string | undefined> {
  const trunk = trunkName(refs, config);
  return [trunk, `${config.remote}/${trunk}`].includes(old.base.name)
    ? "trunk"
    : refNamed(repo, old.base.name);
}

/** Any commit on the branch that omh cannot tell that it made is taken for somebody else's. */
async function ownCommits(
  users: ObjectStore,
  old: OldLedger,
  tip: string,
  bases: string[],
): Promise<string[]> {
  const landed = new Set(Object.values(old.landed));
  const commits = await readCommits(users, [tip, ...not(bases)]);
  return commits
    .filter(
      (commit) =>
        landed.has(commit.id) || /^(Work in progress|Merge .* into omh\/s\d+)$/.test(subjectOf(commit)),
    )
    .map(({ id }) => id);
}

function isReadable({ session }: Scratch): boolean {
  try {
    readHead(session);
    return true;
  } catch (error) {
    if (!isOmhError(error)) throw error;
    ignored(error);
    return false;
  }
}

/** Brings a session of format 1 to this one. It can be repeated until its last step, and then is never needed again. */
export async function migrate(scratch: Scratch, isRunning: boolean): Promise<void> {
  const { session } = scratch;
  const { repo } = session;
  requireHere(session);
  const stored = requireLedger(session) as OldLedger;
  const [config, refs, branch] = await Promise.all([readConfig(repo), readRefs(repo), branchCommit(session)]);
  if (!branch) throw branchIsGone(session, stored.tip.commit);
  const { sparse, ignoreFiles, hookHelpers, pushed } = stored;
  const isPublic = readRecord(session)?.seat?.fork;
  const shape = { config, sparse, likeId: branch, isPublic, fileSystem: settingsOfWorktree(session) };
  makeHostView(session, shape);
  const users = scratch.store();
  const old = await withIntent(users, stored, branch);
  const [start, follows] = await Promise.all([
    startOf(scratch, users, old, branch),
    followedBy(repo, old, refs, config),
  ]);
  const present = await typesOf(users, [old.tip.commit, ...(old.syncs ?? []).map(({ to }) => to.commit)]);
  const bases = union(
    [start],
    (old.syncs ?? []).map(({ to }) => to.commit).filter((id) => present.has(id)),
  );
  const tip = present.has(old.tip.commit) ? old.tip.commit : start;
  const base = bases.at(-1) ?? start;

  if (!isPublic)
    for (const commit of union(bases, [tip]))
      await smudgeFiles(scratch, { config, sparse, reporter: silentReporter }, commit, base);
  if (isRunning && hasFilters(session)) throw new MustStop(session);
  const names = branchNames(refs, config, [follows], isPublic);
  const kind = {
    history: loadSettings(repo).history,
    isPublic,
    isPartial: config.isThin || undefined,
    getsCopies: true,
  };
  await shareFirst(scratch, {
    ...kind,
    commit: start,
    names: isReadable(scratch) ? names : {},
    mayDefer: false,
  });
  await shareCommits(scratch, [], [...bases, tip]);
  const ledger: Ledger = {
    ...NEW_LEDGER,
    ...{
      follows,
      sparse,
      ignoreFiles,
      hookHelpers,
      pushed,
      bases,
      tip,
      hasLanded: old.hasLanded,
      isFilled: true,
    },
    base: { name: old.base.name, commit: base, tree: await treeOf(users, base) },
    upstream: union(commitsIn(names), follows ? bases : []),
    own: await ownCommits(users, old, tip, bases),
    submodules: isPublic ? {} : await shareSubmodules(scratch, await gitlinksIn(users, base), silentReporter),
  };
  // `commit -m` can still take the files of a repository that is broken.
  if (!isReadable(scratch)) return writeLedger(session, ledger);
  const store = scratch.view();
  const update = await moveRepository(scratch, store, old, { start, branch, shape });
  giveObjects(session, store);
  await applyWhole(scratch, store, { ...update, ledger });
}
