import { existsSync } from "node:fs";
import { join } from "node:path";
import { ignored } from "../core/debug.ts";
import { OmhError, UsageError } from "../core/errors.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Session } from "../core/session.ts";
import { shellQuote } from "../core/text.ts";
import { boundaryOf, mergeBase, ownChanges, readChanges, readCommits } from "../git/commits.ts";
import { Identity } from "../git/identity.ts";
import { union, writeLedger } from "../git/ledger.ts";
import { isAncestor, readRefs, short } from "../git/refs.ts";
import { GitError, git, gitLines, gitSays, usersRepo } from "../git/run.ts";
import { not } from "../git/transfer.ts";
import { additionOf, scan } from "../secrets/scan.ts";
import { changing, type WorkContext } from "./capture/context.ts";
import { requireLandedWork } from "./guards.ts";
import { findDropped } from "./harvest/dropped.ts";
import { secretsInPush } from "./harvest/refusals.ts";

export interface Pushed {
  id: string;
  remote: string;
  /** The branch on the remote. */
  name: string;
  commit: string;
}

export interface PushOptions {
  dryRun?: boolean | undefined;
  remote?: string | undefined;
  /** Replaces the remote's branch, but only if that loses nothing of anybody else's. */
  force?: boolean | undefined;
  /** Where the caller has seen the remote's branch. A fast-forward from there fails if it has moved, even back. */
  seenAt?: string | undefined;
}

/** Commits made with the host's git in the worktree have never been through a landing, so all that leaves is scanned. */
async function requireNoSecret(
  { session, scratch, config, ledger, secrets }: WorkContext,
  { remote, commit }: Pushed,
) {
  if (secrets.carried.paths.length + secrets.origins.size === 0) return;
  const store = scratch.store();
  const refs = [...(await readRefs(session.repo))].filter(([name]) =>
    name.startsWith(`refs/remotes/${remote}/`),
  );
  const [start = commit] = ledger.bases;
  const published = refs.length > 0 ? union(refs.map(([, ref]) => ref.commit)) : [start];
  const commits = await readCommits(store, [commit, ...not(published)]);
  const [changesOf, { author }] = await Promise.all([
    readChanges(store, commits),
    Identity.of(session.repo, config),
  ]);
  const additions = commits.map((each) =>
    additionOf(each, `commit ${short(each.id)}`, ownChanges(each, changesOf), author),
  );
  const hits = await scan(scratch, store, secrets, union([start], boundaryOf(commits, commit)), additions);
  if (hits.length > 0) throw secretsInPush(session, secrets, hits);
}

/** The commit that a forced push may replace. Nobody else's work is there. */
async function leaseFor(
  { session, scratch, ledger }: WorkContext,
  { remote, name, commit }: Pushed,
): Promise<string | undefined> {
  const ref = `refs/heads/${name}`;
  const rows = await gitLines(usersRepo(session.repo), ["ls-remote", "--", remote, ref]);
  const [there] = rows.find((row) => row.endsWith(`\t${ref}`))?.split("\t") ?? [];
  const { pushed, own, foreign, bases } = ledger;
  const left = pushed?.remote === remote && pushed.name === name ? pushed.commit : undefined;
  if (!there || there === left) return there;
  // Otherwise the session must have had that commit, and the branch must have a copy of all that others put under it.
  if (!union(own, foreign, bases).includes(there)) return undefined;
  const store = scratch.store();
  const isRewound = left && (await mergeBase(store, there, left)) === there;
  if (isRewound) return undefined;
  return (await findDropped(store, ledger, there, commit, left ?? commit)).foreign.length === 0
    ? there
    : undefined;
}

async function refusal(context: WorkContext, pushed: Pushed, error: unknown): Promise<unknown> {
  const { session, ledger } = context;
  const { remote, name } = pushed;
  if (!(error instanceof GitError)) return error;
  const isBehind = /non-fast-forward|fetch first|stale info/.test(error.evidence ?? "");
  if (isBehind && (await leaseFor(context, pushed).catch(ignored))) {
    return new OmhError(
      "behind",
      `${remote}/${name} has commits of this session's that have been rewritten since`,
      {
        remedy: `Replace them: omh ${session.id} push --force`,
      },
    );
  }
  const sync = ledger.pushed?.name === name ? "sync" : `sync --base ${shellQuote(`${remote}/${name}`)}`;
  return new OmhError(
    isBehind ? "behind" : "git_failed",
    isBehind ? `${remote}/${name} has commits that ${session.branch} lacks` : `the push to ${remote} failed`,
    {
      evidence: error.evidence,
      remedy: isBehind
        ? `Merge them in: omh ${session.id} ${sync}\nOr push under another name.`
        : error.remedy,
    },
  );
}

/** Pushes the session's branch from the checkout, with the user's credentials. It runs no hook. */
export function pushSession(
  session: Session,
  wanted: string | undefined,
  { dryRun = false, remote: chosen, force, seenAt }: PushOptions,
  reporter: Reporter,
): Promise<Pushed> {
  return changing(session, async (context) => {
    const { ledger, config } = context;
    const { id, repo } = session;
    const users = usersRepo(repo);
    const name = wanted ?? ledger.pushed?.name;
    if (!name)
      throw new OmhError("invalid_input", `${id} has not been pushed before, so it needs a name`, {
        remedy: `For example: omh ${id} push fix-parser`,
      });
    if (name.startsWith("-") || !(await gitSays(users, ["check-ref-format", `refs/heads/${name}`]))) {
      throw new UsageError(
        `${name} cannot be the name of a branch`,
        `For example: omh ${id} push fix-parser`,
      );
    }
    const remote = chosen ?? ledger.pushed?.remote ?? config.get("remote.pushdefault") ?? config.remote;
    if (!remote)
      throw new OmhError("no_remote", "this repository has no remote", {
        remedy: "Add one: git remote add origin <url>",
      });
    await requireLandedWork(context, "push", reporter);

    const pushed = { id, remote, name, commit: context.branch };
    await requireNoSecret(context, pushed);
    const flags = ["--no-follow-tags", "--recurse-submodules=no", ...(dryRun ? ["--dry-run"] : [])];
    try {
      // Git LFS uploads from a pre-push hook, and hooks are off.
      const hasLfs =
        config.namesIn("filter").includes("lfs") && existsSync(join(repo.commonDir, "lfs/objects"));
      if (hasLfs && !dryRun) await git(users, ["lfs", "push", remote, session.branch]);
      const isAhead = seenAt && (await isAncestor(repo, seenAt, pushed.commit));
      const lease = isAhead ? seenAt : force && (await leaseFor(context, pushed));
      await git(users, [
        "push",
        "-q",
        ...flags,
        ...(lease ? [`--force-with-lease=refs/heads/${name}:${lease}`] : []),
        "--",
        remote,
        `${pushed.commit}:refs/heads/${name}`,
      ]);
    } catch (error) {
      throw await refusal(context, pushed, error);
    }
    if (!dryRun) writeLedger(session, { ...ledger, pushed: { remote, name, commit: pushed.commit } });
    return pushed;
  });
}
