import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { context } from "../../core/context.ts";
import { OmhError } from "../../core/errors.ts";
import type { Repo } from "../../core/session.ts";
import { checkoutAbove, findRepo } from "../../git/repo.ts";
import { gitLines, usersRepo } from "../../git/run.ts";
import { slugOfRemote } from "../../github/slug.ts";
import type { Store } from "./database.ts";

/** A checkout under its name on GitHub. The daemon leaves the jobs of one that is not enabled in the queue. */
export interface NamedRepo {
  name: string;
  repo: Repo;
  enabled: boolean;
}

export function namedRepos(store: Store): NamedRepo[] {
  return store.documents("SELECT data FROM repos ORDER BY name");
}

export function saveNamedRepo(store: Store, named: NamedRepo): void {
  store.run("INSERT OR REPLACE INTO repos VALUES (?, ?)", named.name, store.encode(named));
  store.afterCommit(store.ring);
}

/** `owner/repo` where that is known, and otherwise the checkout's path. */
export function repoLabel(store: Store, repo: Repo): string {
  return namedRepos(store).find((named) => named.repo.key === repo.key)?.name ?? repo.root;
}

async function hasRemote(repo: Repo, name: string): Promise<boolean> {
  const remotes = await gitLines(usersRepo(repo), ["config", "--get-regexp", "^remote\\..*\\.url$"], {
    allow: [1],
  });
  return remotes.some((line) => slugOfRemote(line) === name.toLowerCase());
}

/** What `--repo` names: a watched `owner/repo`, a path, or the remote of the checkout that `cwd` is in. */
export async function resolveRepo(store: Store, word: string, cwd: string): Promise<Repo> {
  const named = namedRepos(store).find(({ name }) => name.toLowerCase() === word.toLowerCase());
  if (named) return named.repo;
  if (existsSync(resolve(cwd, word))) return findRepo(resolve(cwd, word));
  const here = checkoutAbove(cwd) && findRepo(cwd);
  if (here && (await hasRemote(here, word))) return here;
  throw new OmhError("not_found", `${word} is neither a checkout's path nor a repository that omh knows`, {
    remedy: `Give the path, or run this in its checkout: omh watch add ${word}`,
  });
}

/** The repository of a lock, which holds only its key. Every lock was taken for a job. */
export function repoWithKey(store: Store, key: string): Repo | undefined {
  return store.documents<{ repo: Repo }>("SELECT data FROM jobs WHERE repo = ? LIMIT 1", key)[0]?.repo;
}

/** For a `--repo` that may be left out. */
export async function repoNamed(store: Store, word: string | undefined): Promise<Repo | undefined> {
  return word === undefined ? undefined : resolveRepo(store, word, context().cwd);
}
