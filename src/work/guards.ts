import { allDone } from "../core/all-done.ts";
import { OmhError } from "../core/errors.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Session } from "../core/session.ts";
import { plural, shellQuote } from "../core/text.ts";
import { pathsOf } from "../git/changes.ts";
import { boundaryOf } from "../git/commits.ts";
import { branchRef } from "../git/layout.ts";
import { hasLanded } from "../git/ledger.ts";
import { foldersAbove, rawOf, underAny } from "../git/raw.ts";
import { short, shortName } from "../git/refs.ts";
import type { GitLocation } from "../git/run.ts";
import { trackedEntries } from "../secrets/carry.ts";
import { normalEntry } from "../secrets/originals.ts";
import { type Head, inSandbox, takeFilesInstead } from "../workspace/sandbox-repo/refs.ts";
import { hiddenBy } from "../workspace/sparse.ts";
import type { Survey } from "./capture/capture.ts";
import type { WorkContext } from "./capture/context.ts";
import { countDropped, type Dropped } from "./harvest/dropped.ts";
import { nestedRepositories, pathList } from "./harvest/refusals.ts";
import { type History, readAsides } from "./history.ts";
import { readWork } from "./state.ts";
import { warnOfOldBase } from "./taken-off.ts";

/** The raw paths that `carry_in` lists although they are tracked. Landing changes to them takes a decision. */
export function requireCarriedSkipped({ secrets, settings }: WorkContext, skipCarried = false): string[] {
  const listed = settings.carry_in.map(normalEntry);
  const tracked = trackedEntries(secrets.carried).filter((entry) => listed.includes(entry));
  if (tracked.length === 0 || skipCarried) return tracked.map(rawOf);
  throw new OmhError(
    "invalid_settings",
    `carry_in lists ${tracked.join(", ")} as secret, but the repository tracks it`,
    {
      remedy: "To land everything but changes to it, add --skip-carried.\nOr take it off the list: omh repo",
    },
  );
}

/** Nothing lands from a conflict. A merge whose conflicts have all been resolved only lacks its commit. */
export function requireResolved({ session, secrets }: WorkContext, { operation, staging }: Survey): void {
  const { id } = session;
  const { unmerged } = staging;
  if (unmerged.length === 0 && (!operation || operation === "merge")) return;
  const isSyncs = !operation || operation === "merge" || operation === "rebase";
  const abort = isSyncs ? `omh ${id} sync --abort` : inSandbox(session, `git ${operation} --abort`);
  const finish = unmerged.length > 0 ? "resolve them and stage them with git add" : "finish it";
  const doing = operation && `is in the middle of a ${operation}`;
  const conflicts = unmerged.length > 0 && `has ${plural(unmerged.length, "unresolved conflict")}`;
  throw new OmhError(
    "unresolved",
    `the sandbox of ${id} ${[doing, conflicts].filter(Boolean).join(", and ")}`,
    {
      evidence: unmerged.length > 0 ? pathList(secrets, unmerged) : undefined,
      remedy: `Have the agent ${finish}: omh ${id} resume\nOr go back: ${abort}`,
    },
  );
}

export function requireOnBranch(session: Session, head: Head): string {
  if (head.ref) return head.ref;
  throw new OmhError("not_on_branch", `the sandbox of ${session.id} has a detached HEAD`, {
    remedy: `Go back to its branch: ${inSandbox(session, `git switch ${session.branch}`)}\nOr make a branch where it is: ${inSandbox(session, "git switch -c rescued")}`,
  });
}

export function unrelatedHistory(session: Session): OmhError {
  return new OmhError("unrelated_history", `the sandbox's commits share no history with ${session.branch}`, {
    remedy: `The branch is untouched. You can still ${takeFilesInstead(session)}`,
  });
}

/** An orphan branch has none, and nor has a shallow clone whose first commit was amended. */
export function requireRelated(session: Session, { commits }: History, head: Head): void {
  if (boundaryOf(commits, head.commit).length === 0) throw unrelatedHistory(session);
}

/** Refuses files that the branch cannot take, so that they are never dropped in silence. */
export async function requireAllCanLand(
  context: WorkContext,
  found: Survey,
  skipSubmodules = false,
): Promise<void> {
  const { session, scratch, ledger, secrets } = context;
  const { nested, inSubmodules, paths, passedOver } = found.uncommitted;
  if (nested.length > 0) throw nestedRepositories(session, secrets, nested);
  if (inSubmodules.length > 0 && !skipSubmodules) {
    throw new OmhError(
      "cannot_land",
      `${session.id} has changes inside a submodule, which this repository's commits cannot hold`,
      {
        evidence: pathList(secrets, inSubmodules),
        remedy: `See them, to apply in the submodule yourself: omh ${session.id} diff -p\nTo land the rest and leave them in the session, add --skip-submodules.`,
      },
    );
  }
  const edited = new Set([...paths, ...passedOver]);
  for (const path of pathsOf(found.staging.staged)) edited.delete(path);
  const hidden = edited.size > 0 ? await hiddenBy(scratch, found.store, ledger.sparse, found.tree) : [];
  const folders = new Set(hidden.length > 0 ? [...edited].flatMap(foldersAbove) : []);
  const isEdited = underAny([...edited]);
  const replaced = hidden.filter((path) => isEdited(path) || folders.has(path));
  if (replaced.length === 0) return;
  throw new OmhError(
    "cannot_land",
    "the uncommitted files would replace a file that the session was not shown",
    {
      evidence: pathList(secrets, replaced),
      remedy:
        "Have the agent move its own out of the way. If it means to replace it: git add --sparse <path>",
    },
  );
}

export async function requireNoneStranded(
  context: WorkContext,
  place: GitLocation,
  heads: string[],
  reporter: Reporter,
): Promise<void> {
  const { session, ledger, branch, secrets } = context;
  const asides = await readAsides(session, place, ledger, [...heads, branch]);
  const stranded = asides.find(({ isStranded }) => isStranded)?.commit;
  if (stranded) {
    throw new OmhError(
      "cannot_land",
      `the sandbox of ${session.id} has commits that no branch reaches, such as ${short(stranded)}`,
      {
        remedy: [
          `To land them too: ${inSandbox(session, `git merge --no-edit ${short(stranded)}`)}`,
          `To leave them in the sandbox: ${inSandbox(session, `git branch aside-${short(stranded)} ${short(stranded)}`)}`,
        ].join("\n"),
      },
    );
  }
  if (asides.length === 0) return;
  const names = asides.map(({ name }) => shortName(name)).slice(0, 10);
  reporter.warn(
    secrets.redact(`only the sandbox's current branch lands; it has other commits in ${names.join(", ")}`),
  );
}

export function lacksCommits({ session }: WorkContext, { foreign }: Dropped, evidence?: string): OmhError {
  const { id, branch } = session;
  return new OmhError(
    "behind",
    `${branch} has ${plural(foreign.length, "commit")} that the sandbox lacks, and that omh did not land from it`,
    {
      evidence,
      remedy: `The branch is untouched. Merge them into the session first: omh ${id} sync`,
    },
  );
}

/** An agent that has only switched to another branch, to look at it, has not rewritten anything. */
export function requireMayDrop(context: WorkContext, head: Head, dropped: Dropped): void {
  const { session, ledger, secrets } = context;
  if (dropped.foreign.length > 0) throw lacksCommits(context, dropped);
  const landedFrom = ledger.landedFrom ?? branchRef(session);
  if (countDropped(dropped) === 0 || [branchRef(session), landedFrom].includes(head.ref ?? "")) return;
  const here = head.ref ? `is on ${shortName(head.ref)}` : "has a detached HEAD";
  throw new OmhError(
    "not_on_branch",
    secrets.redact(
      `the sandbox ${here}, which lacks ${plural(countDropped(dropped), "commit")} of ${session.branch}`,
    ),
    {
      remedy: [
        `Go back: ${inSandbox(session, secrets.redact(`git switch ${shellQuote(shortName(landedFrom))}`))}`,
        `Or, to replace them: ${inSandbox(session, `git switch -C ${session.branch}`)}`,
      ].join("\n"),
    },
  );
}

/** Pushing and merging take the branch, so they say what is not on it yet. */
export async function requireLandedWork(
  context: WorkContext,
  verb: string,
  reporter: Reporter,
): Promise<void> {
  const { session } = context;
  const land = `omh ${session.id} commit --keep`;
  if (!hasLanded(context.ledger, context.branch)) {
    throw new OmhError(
      "nothing_to_do",
      `nothing has landed on ${session.branch}, so there is nothing to ${verb}`,
      {
        remedy: `Land the work first: ${land}`,
      },
    );
  }
  const [{ state, reason }] = await allDone([readWork(session), warnOfOldBase(context, reporter)]);
  if (state === "uncommitted")
    reporter.warn(
      `${session.id} has work that is not on its branch, and so is left out. To land it: ${land}`,
    );
  if (state === "unknown") reporter.warn(`${session.id} may have work that is not on its branch: ${reason}`);
}
