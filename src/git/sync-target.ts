import { isOmhError, OmhError } from "../core/errors.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Repo } from "../core/session.ts";
import { lastLines } from "../core/text.ts";
import { readConfig } from "./config.ts";
import { newestOf, type Revision, readRefs, refNamed, remoteOf, requireRevision, trunkName } from "./refs.ts";
import { git, usersRepo } from "./run.ts";

export interface SyncTarget extends Revision {
  /** As it was asked for, for conflict markers. */
  label: string;
  /** Its full name, unless it is a commit's id. */
  ref: string | undefined;
}

/** Brings one remote-tracking branch up to date. A remote that does not answer gets a warning. */
export async function fetchBranch(
  repo: Repo,
  remote: string,
  branch: string,
  reporter: Reporter,
): Promise<void> {
  const flags = ["-q", "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no"];
  const refspec = `+refs/heads/${branch}:refs/remotes/${remote}/${branch}`;
  await git(usersRepo(repo), ["fetch", ...flags, "--", remote, refspec]).catch((error) => {
    if (!isOmhError(error)) throw error;
    const why = lastLines(error.evidence?.split("\n")[0] ?? "", 1);
    reporter.warn(`${branch} could not be fetched from ${remote}, so this uses what you have of it (${why})`);
  });
}

/** Trunk, or `base`, once its remote has been asked for news. A dry run asks nobody. */
export async function fetchTarget(
  repo: Repo,
  base: string | undefined,
  dryRun: boolean,
  reporter: Reporter,
): Promise<SyncTarget> {
  const [config, known] = await Promise.all([readConfig(repo), readRefs(repo)]);
  const label = base ?? trunkName(known, config);
  if (!label) {
    throw new OmhError("invalid_settings", "omh cannot tell which branch is trunk", {
      remedy: "Name it this once with --base <ref>, or for good: git config omh.trunk <branch>",
    });
  }
  const named = config.namesIn("remote", "url").find((remote) => label.startsWith(`${remote}/`));
  const remote = named ?? remoteOf(label, config);
  const branch = named ? label.slice(named.length + 1) : label;
  const fetches = remote && (named || known.has(`refs/remotes/${remote}/${branch}`) || !base) && !dryRun;
  if (fetches) await fetchBranch(repo, remote, branch, reporter);
  const newest = await newestOf(repo, label, fetches ? await readRefs(repo) : known, config);
  if (newest) return { ...newest, label, ref: `refs/heads/${label}` };
  const revision = await requireRevision(repo, label, config);
  return { ...revision, label, ref: await refNamed(repo, revision.name) };
}
