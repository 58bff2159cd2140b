import { OmhError } from "../../core/errors.ts";
import { allDone } from "../../core/settled.ts";
import { type Change, diffTrees, isGitlink, pathsOf } from "../../git/changes.ts";
import { boundaryOf, type ChangesOf, type Commit, ownChanges } from "../../git/commits.ts";
import { newlyMarked } from "../../git/harvest/markers.ts";
import { overwrittenByMarks } from "../../git/harvest/marks.ts";
import { findPlaintext, type Plaintext } from "../../git/harvest/plaintext.ts";
import { nestedRepositories, pathList, secretsFound } from "../../git/harvest/refusals.ts";
import { union } from "../../git/ledger.ts";
import { withReader } from "../../git/object-reader.ts";
import type { Store } from "../../git/scratch.ts";
import { additionOf, scan } from "../../git/secrets/scan.ts";
import { takeFilesInstead } from "../../git/shadow/refs.ts";
import type { WorkContext } from "./context.ts";

/** The commits that are about to land, with all their objects verified. */
export interface Arrival {
  store: Store;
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

/** The attributes of the base count, and so do those of any later commit of trunk that the agent has merged itself. */
function trustedCommits({ ledger }: WorkContext, { commits, tip }: Arrival): string[] {
  return union(
    [ledger.base.commit],
    boundaryOf(commits, tip).filter((id) => ledger.upstream.includes(id)),
  );
}

/** The changed files as they end up, each beside the branch's version and the base's. */
async function netChanges(
  { branch, ledger }: WorkContext,
  { store, tip }: Arrival,
  paths: Set<string>,
): Promise<Change[][]> {
  const since = async (commit: string) =>
    (await diffTrees(store, commit, tip)).filter(({ path }) => paths.has(path));
  return Promise.all(union([branch, ledger.base.commit]).map(since));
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
  const refuseAny = (found: string[], message: string, remedy: string) => {
    if (found.length > 0)
      throw new OmhError(message, { evidence: pathList(secrets, [...new Set(found)]), remedy });
  };

  const gitlinks = pathsOf(changes.filter(({ after }) => isGitlink(after)));
  if (gitlinks.length > 0) throw nestedRepositories(session, secrets, [...new Set(gitlinks)]);

  const additions = commits.map((commit, at) =>
    additionOf(commit, labelOf(commit), added[at] ?? [], arrival.user),
  );
  const [hits, plaintext, net] = await allDone([
    scan(scratch, store, secrets, [ledger.base.commit], additions),
    findPlaintext(scratch, config, trustedCommits(context, arrival), changes),
    netChanges(context, arrival, new Set(pathsOf(changes))),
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
    lacking,
    `these files need the git filter ${filters.names.get(lacking[0] ?? "")}, which is not set up here`,
    "Set it up in your checkout (git lfs install, git-crypt unlock or the like), then run the command again.",
  );
  refuseAny(
    copies,
    "these files are copies of ones that your git filter stores in another form, and would land in the clear",
    `Take them out, or give them names that the filter covers. If they were committed, then ${takeFilesInstead(session)}`,
  );

  const [sinceBranch = [], sinceBase = sinceBranch] = net;
  await withReader(store, async (reader) => {
    const suspects = new Set(allowConflicts ? [] : await newlyMarked(reader, sinceBranch));
    refuseAny(
      await newlyMarked(
        reader,
        sinceBase.filter(({ path }) => suspects.has(path)),
      ),
      "these files still have conflict markers",
      "Have the agent resolve them. If they are meant to be there, add --allow-conflicts.",
    );
  });
  refuseAny(
    await overwrittenByMarks(scratch, store, secrets, sinceBranch),
    "these files have a [secret:NAME] mark where they had real content",
    "The model was shown the mark, and wrote it back. Restore those lines in the session, then run the command again.",
  );
  return plaintext;
}
