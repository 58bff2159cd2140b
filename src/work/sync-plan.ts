import { OmhError } from "../core/errors.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Repo } from "../core/session.ts";
import { shellQuote } from "../core/text.ts";
import { diffTrees, pathsOf } from "../git/changes.ts";
import { IF_PRESENT, listCommits, readCommits, treeOf } from "../git/commits.ts";
import type { Ledger } from "../git/ledger.ts";
import { mergeCommits } from "../git/merge-trees.ts";
import { writePlaceholder } from "../git/objects.ts";
import { followedTip, type Refs, readRefs, shortName, trunkName } from "../git/refs.ts";
import { type GitLocation, gitLines, usersRepo } from "../git/run.ts";
import type { ObjectStore } from "../git/scratch.ts";
import { fetchBranch, fetchTarget, type SyncTarget } from "../git/sync-target.ts";
import { typesOf } from "../git/transfer.ts";
import type { WorkContext } from "./capture/context.ts";
import { findDropped } from "./harvest/dropped.ts";
import { pathList } from "./harvest/refusals.ts";
import type { Incoming } from "./incoming.ts";
import { isRewrittenByUser } from "./taken-off.ts";

/** What a sync has to bring into a session. */

/** Finds a base by its name, or trunk by none. */
export type Fetcher = (base: string | undefined) => Promise<SyncTarget>;

/** However many sessions follow a branch, its remote is asked once. */
export function fetcherFor(repo: Repo, dryRun: boolean, reporter: Reporter): Fetcher {
  const known = new Map<string | undefined, Promise<SyncTarget>>();
  return (base) => {
    const target = known.get(base) ?? fetchTarget(repo, base, dryRun, reporter);
    known.set(base, target);
    return target;
  };
}

/** A commit or a pull request names no base. Trunk is taken for it, unless it was built on another branch of the remote. */
async function requireBuiltOnTrunk({ session, ledger }: WorkContext, trunk: SyncTarget): Promise<void> {
  const users = usersRepo(session.repo);
  const [start = ""] = ledger.bases;
  const oldest = (await listCommits(users, [start, `^${trunk.commit}`], [IF_PRESENT, "--first-parent"])).at(
    -1,
  );
  if (!oldest) return;
  const args = [
    "for-each-ref",
    "--format=%(refname:short)",
    "--contains",
    oldest,
    "--no-contains",
    start,
    "refs/remotes",
  ];
  const [other] = await gitLines(users, args);
  if (!other) return;
  throw new OmhError(
    "ambiguous",
    `${session.id} started from ${ledger.base.name}, which is built on ${other} and not only on ${trunk.label}`,
    {
      remedy: `Say which it follows: omh ${session.id} sync --base ${shellQuote(other)}`,
    },
  );
}

/** The target, and what the session follows from now on. One that has no base, or whose base has gone, takes the one named. */
export async function chooseTarget(context: WorkContext, base: string | undefined, fetch: Fetcher) {
  const { session, config, ledger } = context;
  const { follows } = ledger;
  const own = follows && follows !== "trunk" ? shortName(follows) : undefined;
  const isGone = async () =>
    !follows || !(await followedTip(session.repo, follows, await readRefs(session.repo), config));
  if (base === undefined && own && (await isGone())) {
    throw new OmhError("not_found", `${session.id} started from ${own}, which is gone`, {
      remedy: `Say what it follows now: omh ${session.id} sync --base <branch>`,
    });
  }
  const target = await fetch(base ?? own);
  const refs = await readRefs(session.repo);
  if (base === undefined && !follows) await requireBuiltOnTrunk(context, target);
  const trunk = `refs/heads/${trunkName(refs, config)}`;
  const next = base !== undefined && (await isGone()) ? target.ref : follows;
  const isFollowed =
    base === undefined || (target.ref !== undefined && target.ref === (next === "trunk" ? trunk : next));
  return { target, refs, follows: next, isFollowed };
}

/** What the user has put on the session's branch, and others on the one that it was pushed to, that `head` lacks. */
export async function findForeign(
  context: WorkContext,
  place: GitLocation,
  head: string,
  refs: Refs,
  dryRun: boolean,
  reporter: Reporter,
) {
  const { session, ledger, branch } = context;
  const { pushed } = ledger;
  const incoming: Incoming[] = [];
  const dropped = await findDropped(place, ledger, branch, head);
  if (dropped.foreign.length > 0)
    incoming.push({
      commit: branch,
      name: `the host's ${session.branch}`,
      label: `host/${session.branch}`,
      isBase: false,
      replaces: (await isRewrittenByUser(context, place, head)) ? ledger.tip : undefined,
    });
  const name = pushed && `${pushed.remote}/${pushed.name}`;
  if (pushed && name && refs.has(`refs/remotes/${name}`)) {
    if (!dryRun) await fetchBranch(session.repo, pushed.remote, pushed.name, reporter);
    const commit = (await readRefs(session.repo)).get(`refs/remotes/${name}`)?.commit ?? pushed.commit;
    const isNew =
      commit !== pushed.commit &&
      (await findDropped(place, ledger, commit, head, pushed.commit)).foreign.length > 0;
    if (isNew) incoming.push({ commit, name, label: name, isBase: false });
  }
  return { incoming, dropped };
}

/**
 * Where the session's own commits begin, as `git pull --rebase` finds it: what the base held once and has since
 * dropped is not replayed. The session's own commits always are, even if they were merged and taken back.
 */
export async function forkPoint(
  store: ObjectStore,
  ledger: Ledger,
  head: string,
  target: string,
): Promise<string> {
  const earlier = await typesOf(
    store,
    ledger.upstream.filter((commit) => ledger.bases.includes(commit)),
  );
  // A session that has merged the rewritten base is built on both of its histories.
  const forks = await gitLines(store, ["merge-base", "--all", head, target, ...earlier.keys()], {
    allow: [1],
  });
  const dropped: string[] = [];
  for (const fork of forks) {
    const skipped = await listCommits(store, [fork, `^${target}`]);
    if (skipped.length > 0 && !skipped.some((id) => ledger.own.includes(id))) dropped.push(fork);
  }
  if (dropped.length === 0 || forks.length === 1) return dropped[0] ?? target;
  return writePlaceholder(store.objects, await treeOf(store, target), target, ...dropped);
}

/** A rebase leaves merges out. Their conflicts come up again, but any other change that was made in one would vanish. */
export async function requireReplayable(
  { session, secrets }: WorkContext,
  store: ObjectStore,
  head: string,
  upstream: string,
): Promise<void> {
  for (const { parents, tree } of await readCommits(store, ["--merges", head, `^${upstream}`])) {
    const [ours = "", theirs = ""] = parents;
    const merged = await mergeCommits(store, ours, theirs);
    const added = pathsOf(await diffTrees(store, merged.tree, tree)).filter(
      (path) => !merged.conflicts.includes(path),
    );
    if (added.length === 0) continue;
    throw new OmhError(
      "would_lose_work",
      `a rebase would drop changes that ${session.id} made as part of a merge`,
      {
        evidence: pathList(secrets, added),
        remedy: `Nothing has changed. Merge instead: omh ${session.id} sync\nOr have the agent put those changes in an ordinary commit.`,
      },
    );
  }
}
