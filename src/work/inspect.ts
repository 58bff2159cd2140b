import { allDone } from "../core/all-done.ts";
import type { ErrorCode } from "../core/error-codes.ts";
import { OmhError } from "../core/errors.ts";
import { diffTrees, isGitlink, isRegular, pathsOf } from "../git/changes.ts";
import { type ChangesOf, type Commit, ownChanges } from "../git/commits.ts";
import { withReader } from "../git/object-reader.ts";
import type { ObjectStore } from "../git/scratch.ts";
import { additionOf, scan } from "../secrets/scan.ts";
import { takeFilesInstead } from "../workspace/sandbox-repo/refs.ts";
import { filteredUpstream, trustedCommits } from "./attributes.ts";
import type { WorkContext } from "./capture/context.ts";
import { newlyMarked } from "./harvest/markers.ts";
import { overwrittenByMarks } from "./harvest/marks.ts";
import { findPlaintext, type Plaintext } from "./harvest/plaintext.ts";
import { nestedRepositories, pathList, secretsFound } from "./harvest/refusals.ts";

/** The commits that are about to land, with all their objects verified. */
export interface Arrival {
  store: ObjectStore;
  tip: string;
  commits: Commit[];
  changesOf: ChangesOf;
  /** What to call a commit in a refusal. */
  labelOf(commit: Commit): string;
  /** A commit that omh made of the files, and that is in no history of the agent's. */
  draft: string | undefined;
  isLeftOut(path: string): boolean;
  /** The user, as an author. */
  user: string;
}

/** The files that end up with conflict markers or with marks. Those that the base has too are not the session's doing. */
async function findUnfinished(
  { scratch, branch, ledger, secrets }: WorkContext,
  { store, tip }: Arrival,
  paths: Set<string>,
  allowConflicts: boolean,
): Promise<Record<"conflicted" | "overwritten", string[]>> {
  const since = async (commit: string, among: Set<string>) =>
    among.size > 0 ? (await diffTrees(store, commit, tip)).filter(({ path }) => among.has(path)) : [];
  const changes = await since(branch, paths);
  return withReader(store, async (reader) => {
    const [suspects, overwritten] = await allDone([
      newlyMarked(reader, allowConflicts ? [] : changes),
      overwrittenByMarks(scratch, store, reader, secrets, changes),
    ]);
    return {
      conflicted: await newlyMarked(reader, await since(ledger.base.commit, new Set(suspects))),
      overwritten,
    };
  });
}

/** Refuses whatever must not land, and says which files the user's filters must see first. */
export async function inspect(
  context: WorkContext,
  arrival: Arrival,
  allowConflicts = false,
): Promise<Plaintext> {
  const { session, scratch, config, ledger, secrets } = context;
  const { store, commits, changesOf, labelOf, isLeftOut } = arrival;
  const added = commits.map((commit) =>
    ownChanges(commit, changesOf).filter(({ path, after }) => after && !isLeftOut(path)),
  );
  const changes = added.flat();
  const refuseAny = (code: ErrorCode, found: string[], message: string, remedy: string) => {
    if (found.length > 0)
      throw new OmhError(code, message, { evidence: pathList(secrets, [...new Set(found)]), remedy });
  };

  const gitlinks = pathsOf(changes.filter(({ after }) => isGitlink(after)));
  if (gitlinks.length > 0) throw nestedRepositories(session, secrets, [...new Set(gitlinks)]);

  const additions = commits.map((commit, at) =>
    additionOf(commit, labelOf(commit), added[at] ?? [], arrival.user),
  );
  const trusted = trustedCommits(context, store, arrival.tip);
  const regular = [...new Set(pathsOf(changes.filter(({ after }) => isRegular(after))))];
  const [hits, plaintext, filteredNow, { conflicted, overwritten }] = await allDone([
    scan(scratch, store, secrets, [ledger.base.commit], additions),
    trusted.then((ids) => findPlaintext(scratch, config, ids, changes)),
    trusted.then((ids) => filteredUpstream(context, ids, regular)),
    findUnfinished(context, arrival, new Set(pathsOf(changes)), allowConflicts),
  ]);
  if (hits.length > 0) {
    const ofHistory = new Set(commits.filter(({ id }) => id !== arrival.draft).map(labelOf));
    throw secretsFound(
      session,
      secrets,
      hits,
      hits.some(({ label }) => ofHistory.has(label)),
    );
  }

  const { filters, needsCleaning, copies } = plaintext;
  const lacking = pathsOf(changes.filter(needsCleaning)).filter(
    (path) => !filters.isInstalled(filters.names.get(path) ?? ""),
  );
  refuseAny(
    "git_not_configured",
    lacking,
    `these files need the git filter ${filters.names.get(lacking[0] ?? "")}, which is not set up here`,
    "Set it up in your checkout (git lfs install, git-crypt unlock or the like), then run the command again.",
  );
  refuseAny(
    "secret_found",
    filteredNow.filter((path) => !filters.names.has(path)),
    "the session's base has since put these files under a git filter, and they would land in the clear",
    `Bring that in first: omh ${session.id} sync`,
  );
  refuseAny(
    "secret_found",
    copies,
    "these files are copies of ones that your git filter stores in another form, and would land in the clear",
    `Take them out, or give them names that the filter covers. If they were committed, then ${takeFilesInstead(session)}`,
  );

  refuseAny(
    "unresolved",
    conflicted,
    "these files still have conflict markers",
    "Have the agent resolve them. If they are meant to be there, add --allow-conflicts.",
  );
  refuseAny(
    "cannot_land",
    overwritten,
    "these files have a [secret:NAME] mark where they had real content",
    "The model was shown the mark, and wrote it back. Restore those lines in the session, then run the command again.",
  );
  return plaintext;
}
