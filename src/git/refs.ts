import { OmhError } from "../core/errors.ts";
import type { Repo } from "../core/session.ts";
import type { GitConfig } from "./config.ts";
import { git, gitLines, gitSays, usersRepo } from "./run.ts";

export interface Revision {
  /** As the user would say it: `main`, `origin/main`, `v1.2`. */
  name: string;
  commit: string;
  tree: string;
}

interface Ref extends Omit<Revision, "name"> {
  /** Where a symbolic ref points. */
  target: string;
  isCurrent: boolean;
}

export type Refs = Map<string, Ref>;

export const short = (id: string): string => id.slice(0, 7);

export async function readRefs(repo: Repo): Promise<Refs> {
  const format = "--format=%(refname) %(objectname) %(tree) %(symref) %(HEAD)";
  const lines = await gitLines(usersRepo(repo), ["for-each-ref", format, "refs/heads", "refs/remotes"]);
  return new Map(
    lines.map((line) => {
      const [name = "", commit = "", tree = "", target = "", mark] = line.split(" ");
      return [name, { commit, tree, target, isCurrent: mark === "*" }];
    }),
  );
}

export async function findRevision(repo: Repo, name: string): Promise<Revision | undefined> {
  if (/[\n\0]/.test(name)) return undefined;
  const look = (what: string) =>
    git(usersRepo(repo), ["cat-file", "--batch-check=%(objectname)"], { input: `${what}\n`, allow: [128] });
  const commit = await look(`${name}^{commit}`);
  return /^[0-9a-f]+$/.test(commit) ? { name, commit, tree: await look(`${commit}^{tree}`) } : undefined;
}

/** A commit that the user named. A branch that only the remote has is found by its short name too. */
export async function requireRevision(repo: Repo, name: string, config: GitConfig): Promise<Revision> {
  const found = (await findRevision(repo, name)) ?? (await findRevision(repo, `${config.remote}/${name}`));
  if (found) return found;
  throw new OmhError("not_found", `${name} is not a branch, tag or commit of this repository`, {
    remedy: "Fetch it first (git fetch), or see what there is: git branch -a",
  });
}

export function isAncestor(repo: Repo, older: string, newer: string): Promise<boolean> {
  return gitSays(usersRepo(repo), ["merge-base", "--is-ancestor", older, newer]);
}

/** The name of the default branch, as far as the repository tells. */
export function trunkName(refs: Refs, config: GitConfig): string | undefined {
  const remote = `refs/remotes/${config.remote}/`;
  const exists = (name?: string) => refs.has(`refs/heads/${name}`) || refs.has(`${remote}${name}`);
  const current = [...refs].find(([, ref]) => ref.isCurrent)?.[0].slice("refs/heads/".length);
  const declared = refs.get(`${remote}HEAD`)?.target.slice(remote.length);
  const usual = [config.get("init.defaultbranch"), "main", "master", "trunk"];
  return [config.get("omh.trunk"), declared, ...usual, current].find(exists);
}

export const remoteOf = (branch: string, config: GitConfig): string | undefined => {
  const own = config.get(`branch.${branch}.remote`);
  // A dot stands for a branch that tracks another local one.
  return own && own !== "." ? own : config.remote;
};

/** A branch here or on the remote, whichever is ahead. If they have parted, the user's own. */
export async function newestOf(
  repo: Repo,
  name: string,
  refs: Refs,
  config: GitConfig,
): Promise<Revision | undefined> {
  const remoteName = `${remoteOf(name, config)}/${name}`;
  const local = refs.get(`refs/heads/${name}`);
  const remote = refs.get(`refs/remotes/${remoteName}`);
  const isBehind =
    remote &&
    (!local || (local.commit !== remote.commit && (await isAncestor(repo, local.commit, remote.commit))));
  if (isBehind) return { name: remoteName, commit: remote.commit, tree: remote.tree };
  return local && { name, commit: local.commit, tree: local.tree };
}

/** The full name of the branch or tag that a revision names, if it names one. */
export async function refNamed(repo: Repo, name: string): Promise<string | undefined> {
  const args = ["rev-parse", "-q", "--verify", "--symbolic-full-name", "--end-of-options", name];
  const ref = await git(usersRepo(repo), args, { allow: [1, 128] });
  return /^refs\/(heads|remotes|tags)\//.test(ref) ? ref : undefined;
}

export const shortName = (ref: string): string => ref.replace(/^refs\/\w+\//, "");

/** Where the branch that a session follows is now. A session that follows none is measured against trunk. */
export async function followedTip(
  repo: Repo,
  follows: string | undefined,
  refs: Refs,
  config: GitConfig,
): Promise<Revision | undefined> {
  if (follows?.startsWith("refs/tags/")) {
    const tag = await findRevision(repo, follows);
    return tag && { ...tag, name: shortName(follows) };
  }
  if (follows?.startsWith("refs/remotes/")) {
    const ref = refs.get(follows);
    return ref && { name: shortName(follows), commit: ref.commit, tree: ref.tree };
  }
  const name = follows?.startsWith("refs/") ? shortName(follows) : trunkName(refs, config);
  return name === undefined ? undefined : newestOf(repo, name, refs, config);
}
