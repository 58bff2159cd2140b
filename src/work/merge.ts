import { allDone } from "../core/all-done.ts";
import { OmhError } from "../core/errors.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Checkout, Session } from "../core/session.ts";
import { shellQuote } from "../core/text.ts";
import { kindAt } from "../core/untrusted.ts";
import { type Change, diffTrees } from "../git/changes.ts";
import { currentCheckout, uncommittedIn } from "../git/checkout.ts";
import { mergeBase, readCommits, subjectOf } from "../git/commits.ts";
import { Filters } from "../git/filters/user-filters.ts";
import { Identity } from "../git/identity.ts";
import { usersObjects } from "../git/layout.ts";
import { mergeCommits } from "../git/merge-trees.ts";
import { foldersAbove, listed, rawOf, textOf, underAny } from "../git/raw.ts";
import { FLUSHED, git, lines } from "../git/run.ts";
import type { ObjectStore } from "../git/scratch.ts";
import { releaseFlushed } from "../git/transfer.ts";
import { changing, type WorkContext } from "./capture/context.ts";
import { requireLandedWork } from "./guards.ts";

export interface Merged {
  id: string;
  /** The checkout's branch. */
  into: string;
  outcome: "already merged" | "fast-forward" | "merge commit" | "squashed";
  files: number;
}

async function requireUntouched(checkout: Checkout, changes: Change[]): Promise<void> {
  const uncommitted = (await uncommittedIn(checkout, "all")).map((path) => path.replace(/\/$/, ""));
  const [isUncommitted, above] = [underAny(uncommitted), new Set(uncommitted.flatMap(foldersAbove))];
  const isInTheWay = ({ path, before }: Change) =>
    isUncommitted(path) || above.has(path) || (!before && kindAt(checkout.workTree, path) === "file");
  const touched = changes.filter(isInTheWay).map(({ path }) => path);
  if (touched.length === 0) return;
  throw new OmhError(
    "would_lose_work",
    "the merge would touch files in your checkout that you have not committed",
    {
      evidence: listed(touched),
      remedy: "Commit them, stash them (git stash -u) or move them aside, then run the command again.",
    },
  );
}

/** Settings under which checking the merge out runs no program that the agent chose or changed. */
async function safeFilterSettings(
  context: WorkContext,
  store: ObjectStore,
  head: string,
  tree: string,
  changes: Change[],
): Promise<string[]> {
  const { session, scratch, config } = context;
  const installed = config.namesIn("filter");
  if (installed.length === 0) return [];
  const paths = changes.map(({ path }) => path);
  const chosenBy = async (files: string) => (await Filters.of(scratch, config, [files], paths, store)).names;
  const [before, after] = [await chosenBy(head), await chosenBy(tree)];
  const used = new Set(before.values());
  const commands = [...used]
    .flatMap((name) => ["clean", "smudge", "process"].map((key) => config.get(`filter.${name}.${key}`)))
    .join(" ");
  const words = commands.split(/[\s"']+/);
  const isProgram = (path: string) =>
    words.some((word) => word === textOf(path) || word.endsWith(`/${textOf(path)}`));
  const isNewlyFiltered = (path: string) =>
    used.has(after.get(path) ?? "") && after.get(path) !== before.get(path);
  const suspect = paths.filter((path) => isProgram(path) || isNewlyFiltered(path));
  if (suspect.length > 0) {
    throw new OmhError(
      "unsafe_file",
      `${session.branch} changes one of your git filters, or what it is run on`,
      {
        evidence: listed(suspect),
        remedy: `omh never runs what an agent chose. Review it (omh ${session.id} diff -p), and merge it with git if you trust it.`,
      },
    );
  }
  const off = ["clean=", "smudge=", "process=", "required=false"];
  const isChosenAnew = paths.some((path) => /(^|\/)\.gitattributes$/.test(path));
  return installed
    .filter((name) => isChosenAnew && !used.has(name))
    .flatMap((name) => off.map((key) => `filter.${name}.${key}`));
}

export interface MergeOptions {
  dryRun?: boolean;
  /** One commit with no second parent. */
  squash?: boolean | undefined;
  message?: string | undefined;
}

/** One commit speaks for itself. Several are listed, under the first one's subject. */
async function squashMessage(store: ObjectStore, head: string, tip: string): Promise<string> {
  const commits = await readCommits(store, ["--no-merges", tip, `^${head}`]);
  const [first, second] = commits;
  if (!first || !second) return first?.message ?? "Squashed merge";
  return `${subjectOf(first)}\n\n${lines(commits.map((commit) => `* ${subjectOf(commit)}`))}`;
}

/** Merges the session's branch into the checkout's. The merge is made apart, so a conflict leaves the checkout as it was. */
export function mergeSession(
  session: Session,
  { dryRun = false, squash, message }: MergeOptions,
  reporter: Reporter,
): Promise<Merged> {
  return changing(session, async (context) => {
    const { scratch, config } = context;
    const { id, branch, repo } = session;
    const tip = context.branch;
    const checkout = currentCheckout(repo);
    const place = { ...checkout, isUsers: true };
    const into = (await git(place, ["symbolic-ref", "-q", "HEAD"], { allow: [1] })).replace(
      "refs/heads/",
      "",
    );
    if (!into)
      throw new OmhError("not_on_branch", "your checkout is not on a branch", {
        remedy: "Switch to the one to merge into: git switch <branch>",
      });
    await requireLandedWork(context, "merge", reporter);
    const head = await git(place, ["rev-parse", "--verify", "HEAD"]);
    const store = scratch.store([usersObjects(session)]);
    const fork = await mergeBase(store, head, tip);
    if (fork === tip) return { id, into, outcome: "already merged", files: 0 };

    const { tree, conflicts, isClean } = await mergeCommits(store, head, tip);
    if (!isClean) {
      throw new OmhError("conflict", `${branch} conflicts with ${into}`, {
        evidence: listed(conflicts),
        remedy: `Your checkout is untouched. Let the agent resolve it: omh ${id} sync --base ${shellQuote(into)}`,
      });
    }
    const changes = await diffTrees(store, head, tree);
    if (squash && changes.length === 0) return { id, into, outcome: "already merged", files: 0 };
    const [settings] = await allDone([
      safeFilterSettings(context, store, head, tree, changes),
      requireUntouched(checkout, changes),
    ]);
    const merged = {
      id,
      into,
      outcome: squash ? "squashed" : fork === head ? "fast-forward" : "merge commit",
      files: changes.length,
    } as const;
    if (dryRun) return merged;

    let target = tip;
    if (squash || fork !== head) {
      const identity = await Identity.of(repo, config);
      const usual = squash ? await squashMessage(store, head, tip) : rawOf(`Merge ${branch} into ${into}`);
      const commit = { tree, parents: squash ? [head] : [head, tip], author: identity.author };
      target = await identity.commit(store, { ...commit, message: message ? rawOf(message) : usual });
      releaseFlushed(store, usersObjects(session));
    }
    const flags = ["-q", "--ff-only", "--no-stat", "--no-squash", "--no-autostash", "--no-overwrite-ignore"];
    await git(place, ["merge", ...flags, target], {
      config: [...settings, ...FLUSHED],
      env: { GIT_REFLOG_ACTION: `omh merge ${branch}` },
    });
    return merged;
  });
}
