import { OmhError } from "../core/errors.ts";
import type { Repo } from "../core/session.ts";
import { commentsSince } from "../github/comments.ts";
import { connectGitHub } from "../github/connect.ts";
import { readRepository } from "../github/repositories.ts";
import { settingsIfReadable } from "../jobs/settings.ts";
import type { Store } from "../jobs/store/database.ts";
import { type NamedRepo, namedRepos, saveNamedRepo } from "../jobs/store/repos.ts";
import { apiOfRemote, remoteOf } from "./remote.ts";
import { feedOf, updateFeed, withPullTables } from "./tables.ts";

export interface Watched {
  name: string;
  checkout: string;
  enabled: boolean;
  auto_merge: boolean | undefined;
  /** What the daemon has yet to send to GitHub. */
  unsent: number;
  problem?: string;
}

export function listWatched(store: Store): Watched[] {
  withPullTables(store);
  return namedRepos(store).map(({ name, repo, enabled }) => ({
    ...{ name, checkout: repo.root, enabled },
    auto_merge: settingsIfReadable(repo)?.merge_gate.auto_merge,
    unsent: store.all("SELECT 1 FROM outbox WHERE slug = ?", name).length,
    problem: enabled ? feedOf(store, name)?.problem : undefined,
  }));
}

/** Each repository that is watched now, with the API that it is on. */
export function watchedApis(store: Store): (NamedRepo & { api: string })[] {
  return namedRepos(store).flatMap((named) => {
    const api = named.enabled && feedOf(withPullTables(store), named.name)?.api;
    return api ? { ...named, api } : [];
  });
}

export function requireWatched(store: Store, slug: string): NamedRepo {
  const named = namedRepos(store).find(({ name }) => name === slug);
  if (named) return named;
  throw new OmhError("not_found", `${slug} is not watched`, {
    remedy: `In its checkout: omh watch add ${slug}`,
  });
}

/** Comments count from this moment. Repeating it for a repository that is being watched loses none. */
export async function startWatching(store: Store, slug: string, repo: Repo, dryRun: boolean): Promise<void> {
  const github = await connectGitHub(await apiOfRemote(repo, await remoteOf(repo, slug)));
  if ((await readRepository(github, slug)).mayPush === false) {
    throw new OmhError("not_allowed", `the login from ${github.login.source} may only read ${slug}`, {
      remedy: "omh replies, pushes and merges, so give it a login with write access.",
    });
  }
  // Comments are dated to the second, so those of the last moments are told apart by their ids.
  const began = Math.floor(github.limits.now() / 1000) * 1000 - 1000;
  const earlier = await commentsSince(github, slug, began);
  store.transaction(() => {
    const [feed, api] = [feedOf(withPullTables(store), slug), github.login.baseUrl];
    const isLive =
      feed?.api === api && namedRepos(store).some(({ name, enabled }) => name === slug && enabled);
    // A repository that was renamed is known by its new name alone.
    for (const { name } of namedRepos(store).filter((named) => named.repo.key === repo.key))
      store.run("DELETE FROM repos WHERE name = ?", name);
    saveNamedRepo(store, { name: slug, repo, enabled: true });
    if (isLive) return;
    updateFeed(store, slug, {
      api,
      added: feed?.added ?? Date.now(),
      began,
      cursor: began,
      problem: undefined,
    });
    if (feed && feed.api !== api)
      for (const table of ["inbox", "outbox"]) store.run(`DELETE FROM ${table} WHERE slug = ?`, slug);
    for (const { id } of earlier) store.run("INSERT OR IGNORE INTO inbox (slug, id) VALUES (?, ?)", slug, id);
  }, dryRun);
}

/** Commands and merges that have not been carried out are dropped. Results wait until it is enabled again. */
export function stopWatching(store: Store, slug: string, dryRun: boolean): void {
  store.transaction(() => {
    saveNamedRepo(withPullTables(store), { ...requireWatched(store, slug), enabled: false });
    store.run("UPDATE inbox SET data = NULL WHERE slug = ? AND data IS NOT NULL", slug);
    store.run("DELETE FROM outbox WHERE slug = ? AND data ->> '$.kind' = 'merge'", slug);
  }, dryRun);
}
