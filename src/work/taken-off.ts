import type { Reporter } from "../core/reporter.ts";
import { plural } from "../core/text.ts";
import { diffTrees, pathsOf } from "../git/changes.ts";
import { type Commit, IF_PRESENT, listCommits, mergeBase, readCommits } from "../git/commits.ts";
import { readRefs, short } from "../git/refs.ts";
import type { GitLocation } from "../git/run.ts";
import { not } from "../git/transfer.ts";
import { branchNames, commitsIn } from "../workspace/history/names.ts";
import type { Capture } from "./capture/capture.ts";
import type { WorkContext } from "./capture/context.ts";
import { pathList } from "./harvest/refusals.ts";

/** Commits that somebody has taken off the branch, the base or the sandbox's history. A merge would put them back. */

const someOf = (ids: string[]) =>
  `${plural(ids.length, "commit")} (${ids.slice(0, 3).map(short).join(", ")}${ids.length > 3 ? ", ..." : ""})`;

async function baseTips({ session, config, ledger }: WorkContext): Promise<string[]> {
  return commitsIn(branchNames(await readRefs(session.repo), config, [ledger.follows]));
}

/** The session's commits that the branch had when omh left it, and has no more. */
async function takenOffBranch({ ledger, branch }: WorkContext, place: GitLocation): Promise<Commit[]> {
  if (branch === ledger.tip) return [];
  return (await readCommits(place, [IF_PRESENT, ledger.tip, `^${branch}`])).filter(({ id }) =>
    ledger.own.includes(id),
  );
}

/** Whether the user has amended, squashed or rebased what landed, and the sandbox's later commits can be replayed on that. */
export async function isRewrittenByUser(
  context: WorkContext,
  place: GitLocation,
  head: string,
): Promise<boolean> {
  const { ledger, branch } = context;
  // Each of those keeps a commit's author and date.
  const authors = new Set((await takenOffBranch(context, place)).map(({ author }) => author));
  if (authors.size === 0 || (await mergeBase(place, head, ledger.tip)) !== ledger.tip) return false;
  const [added, merges] = await Promise.all([
    baseTips(context).then((tips) => readCommits(place, [branch, ...not([ledger.tip, ...tips])])),
    listCommits(place, [head, `^${ledger.tip}`], ["--merges"]),
  ]);
  return merges.length === 0 && added.some(({ author }) => authors.has(author));
}

/** A branch that was only reset may be meant to start afresh, so its commits land again, but not in silence. */
export async function warnOfRelanding(
  context: WorkContext,
  place: GitLocation,
  arriving: Commit[],
  reporter: Reporter,
): Promise<void> {
  const { session, branch } = context;
  const takenOff = new Set((await takenOffBranch(context, place)).map(({ id }) => id));
  const again = arriving.map(({ id }) => id).filter((id) => takenOff.has(id));
  if (again.length === 0) return;
  reporter.warn(
    `this lands ${someOf(again)} that had been taken off ${session.branch}, which was at ${short(branch)}. To be rid of them, have the agent drop them, then commit again`,
  );
}

/** `merged` is the session's files with the commits of others that the agent had dropped or amended. */
export async function warnOfRestoring(
  { session, secrets }: WorkContext,
  { store, files }: Capture,
  merged: string,
  reporter: Reporter,
): Promise<void> {
  const paths = pathsOf(await diffTrees(store, files, merged));
  if (paths.length === 0) return;
  reporter.warn(
    `the agent dropped or rewrote commits of ${session.branch} that are not its own. They stay, and merging them back changes:\n${pathList(secrets, paths)}`,
  );
}

export async function warnOfOldBase(context: WorkContext, reporter: Reporter): Promise<void> {
  const { session, scratch, ledger, branch } = context;
  if (ledger.follows?.startsWith("refs/tags/")) return;
  const store = scratch.store();
  const tips = not(await baseTips(context));
  const earlier = ledger.upstream.filter((commit) => ledger.bases.includes(commit));
  const dropped = new Set(await listCommits(store, [...earlier, ...tips], [IF_PRESENT]));
  if (dropped.size === 0) return;
  const held = (await listCommits(store, [branch, ...tips])).filter(
    (id) => dropped.has(id) && !ledger.own.includes(id),
  );
  if (held.length === 0) return;
  reporter.warn(
    `${session.branch} still has ${someOf(held)} that its base has since dropped. To leave them out: omh ${session.id} sync --rebase`,
  );
}
