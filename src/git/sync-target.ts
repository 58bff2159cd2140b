import { isOmhError, OmhError } from "../core/errors.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Repo } from "../core/session.ts";
import { lastLines } from "../core/text.ts";
import { readConfig } from "./config.ts";
import { newestOf, type Revision, readRefs, requireRevision, trunkName } from "./refs.ts";
import { git, usersRepo } from "./run.ts";

export interface SyncTarget extends Revision {
  /** The name without its remote, for conflict markers. */
  label: string;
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
    throw new OmhError("omh cannot tell which branch is trunk", {
      remedy: "Name it this once with --base <ref>, or for good: git config omh.trunk <branch>",
    });
  }
  const named = config.namesIn("remote", "url").find((remote) => label.startsWith(`${remote}/`));
  const remote = named ?? config.get(`branch.${label}.remote`) ?? config.remote;
  const branch = named ? label.slice(named.length + 1) : label;
  const tracking = `refs/remotes/${remote}/${branch}`;
  if (remote && (named || known.has(tracking) || !base) && !dryRun) {
    const flags = ["-q", "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no"];
    await git(usersRepo(repo), ["fetch", ...flags, "--", remote, `+refs/heads/${branch}:${tracking}`]).catch(
      (error) => {
        if (!isOmhError(error)) throw error;
        const why = lastLines(error.evidence?.split("\n")[0] ?? "", 1);
        reporter.warn(
          `${branch} could not be fetched from ${remote}, so this uses what you have of it (${why})`,
        );
      },
    );
  }
  const revision =
    (await newestOf(repo, label, await readRefs(repo), config)) ??
    (await requireRevision(repo, label, config));
  return { ...revision, label };
}
