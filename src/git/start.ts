import { OmhError, UsageError } from "../core/errors.ts";
import type { Checkout, Repo } from "../core/session.ts";
import { currentCheckout } from "./checkout.ts";
import { type GitConfig, readConfig } from "./config.ts";
import {
  findRevision,
  newestOf,
  type Refs,
  type Revision,
  readRefs,
  refNamed,
  requireRevision,
  short,
  trunkName,
} from "./refs.ts";
import { git, usersRepo } from "./run.ts";

export interface StartOptions {
  base?: string;
  pr?: string;
  dirty?: boolean;
  dryRun: boolean;
}

export interface Start extends Revision {
  /** What the launch shows, such as `main at 1a2b3c4`. */
  label: string;
  /** The checkout whose uncommitted changes the session starts with. */
  dirtyFrom?: Checkout;
  /** As the ledger has it. */
  follows?: string | undefined;
  config: GitConfig;
  refs: Refs;
}

async function pullRequest(repo: Repo, pr: string, config: GitConfig, dryRun: boolean): Promise<Revision> {
  const number = /^#?([1-9]\d*)$/.exec(pr)?.[1];
  if (!number) throw new UsageError(`--pr takes a number, not ${pr}`, "For example: omh --pr 12 claude");
  const { remote } = config;
  if (!remote) {
    throw new OmhError("no_remote", "this repository has no remote to fetch a pull request from", {
      remedy: "Add one: git remote add origin <url>",
    });
  }
  const ref = `refs/pull/${number}/head`;
  const name = `pull request ${number}`;
  const [commit] = (await git(usersRepo(repo), ["ls-remote", "--", remote, ref])).split("\t");
  if (!commit)
    throw new OmhError("not_found", `${remote} has no ${name}`, { remedy: "Check the number: gh pr list" });
  if (dryRun) return { name, commit, tree: "" };
  await git(usersRepo(repo), ["fetch", "-q", "--no-tags", "--no-write-fetch-head", "--", remote, ref]);
  return { ...(await requireRevision(repo, commit, config)), name };
}

function noCommit(): never {
  throw new OmhError("not_found", "this repository has no commit for a session to start from", {
    remedy:
      "Commit the files that the agent should see, and no secrets: git add <files> && git commit -m Start",
  });
}

/** Where a new session forks from. `--dirty` starts at the checkout's HEAD, which its changes are made against. */
export async function resolveStart(repo: Repo, { base, pr, dirty, dryRun }: StartOptions): Promise<Start> {
  const given = [base && "--base", pr && "--pr", dirty && "--dirty"].filter(Boolean);
  if (given.length > 1) {
    throw new UsageError(`${given.join(" and ")} each say where to start`, "Give only one of them.");
  }
  const [config, refs] = await Promise.all([readConfig(repo), readRefs(repo)]);
  const started = (revision: Revision, note = ""): Start => ({
    ...revision,
    config,
    refs,
    label: `${revision.name} at ${short(revision.commit)}${note}`,
  });
  if (pr) return started(await pullRequest(repo, pr, config, dryRun));
  if (base) {
    const revision = await requireRevision(repo, base, config);
    return { ...started(revision), follows: await refNamed(repo, revision.name) };
  }
  if (dirty) {
    const dirtyFrom = currentCheckout(repo);
    const place = { ...dirtyFrom, isUsers: true };
    const head = await git(place, ["rev-parse", "-q", "--verify", "HEAD"], { allow: [1] });
    const name = (await git(place, ["symbolic-ref", "-q", "--short", "HEAD"], { allow: [1] })) || "HEAD";
    const revision = await requireRevision(repo, head || noCommit(), config);
    const follows = name === "HEAD" ? undefined : `refs/heads/${name}`;
    return { ...started({ ...revision, name }, ", with your uncommitted changes"), dirtyFrom, follows };
  }
  const trunk = trunkName(refs, config);
  const tip = trunk === undefined ? undefined : await newestOf(repo, trunk, refs, config);
  return { ...started(tip ?? (await findRevision(repo, "HEAD")) ?? noCommit()), follows: "trunk" };
}
