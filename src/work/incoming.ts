import type { Reporter } from "../core/reporter.ts";
import { diffTrees, idOf, isGitlink } from "../git/changes.ts";
import { mergeBase } from "../git/commits.ts";
import type { Ledger } from "../git/ledger.ts";
import type { ObjectStore } from "../git/scratch.ts";
import { readGiven } from "../workspace/history/given.ts";
import { giveRange, shareCommits } from "../workspace/history/share.ts";
import { fetchShown, smudgeFiles } from "../workspace/prepare-files.ts";
import { gitlinksIn, shareSubmodules } from "../workspace/submodules.ts";
import type { WorkContext } from "./capture/context.ts";

/** A commit of the user's, or of their remote's, that is to be merged into a session. */
export interface Incoming {
  commit: string;
  /** As the user would say it, and as conflict markers do. */
  name: string;
  label: string;
  /** Whether it is a base. Any other may have the agent's commits, and so the agent's attributes. */
  isBase: boolean;
  /** Set when it is the user's rewrite of this commit of the sandbox's. What came after that is replayed on it. */
  replaces?: string | undefined;
}

/** Gives the sandbox the commits, and whatever it takes to check them out. `shared` are trunk's other tips. */
export async function giveIncoming(
  context: WorkContext,
  all: Incoming[],
  shared: string[],
  reporter: Reporter,
): Promise<void> {
  const { session, scratch, config, ledger } = context;
  const preparation = { config, sparse: ledger.sparse, reporter };
  const commitsOf = (isBase: boolean) =>
    all.filter((each) => each.isBase === isBase).map(({ commit }) => commit);
  await shareCommits(scratch, [...shared, ...commitsOf(true)], commitsOf(false));
  for (const { commit, isBase } of all) {
    // A partial clone may never have had the files of the commit at which the two parted.
    const fork = config.isThin
      ? await mergeBase(scratch.store(), commit, ledger.tip, ledger.base.commit)
      : undefined;
    for (const each of fork ? [fork, commit] : []) {
      await fetchShown(scratch, preparation, each);
      await giveRange(scratch, [each], [each]);
    }
    if (!readGiven(session).isPublic)
      await smudgeFiles(scratch, preparation, commit, isBase ? commit : ledger.base.commit);
  }
}

/** The submodules' files for a merged tree. Only a commit that one of `all` names is read from the user's clones. */
export async function submodulesFor(
  { session, scratch, ledger }: WorkContext,
  store: ObjectStore,
  [before, after]: [string, string],
  all: Incoming[],
  reporter: Reporter,
): Promise<Ledger["submodules"]> {
  const moved = (await diffTrees(store, before, after)).filter((change) => isGitlink(change.after));
  if (moved.length === 0 || readGiven(session).isPublic) return ledger.submodules;
  const named = await Promise.all(all.map(({ commit }) => gitlinksIn(store, commit)));
  const gitlinks = moved
    .map(({ path, after = "" }) => [path, idOf(after)] as const)
    .filter(([path, commit]) => named.some((links) => links.get(path) === commit));
  return { ...ledger.submodules, ...(await shareSubmodules(scratch, new Map(gitlinks), reporter)) };
}
