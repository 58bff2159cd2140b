import { dateNow } from "../../core/context.ts";
import type { Repo } from "../../core/session.ts";
import type { Store } from "./database.ts";

/** A task holds its branch. A job holds its checkout and its agent's harness session while it has a sandbox. */
export interface Lock {
  /** The repository's key. */
  repo: string;
  kind: "branch" | "checkout" | "session";
  name: string;
  owner: string;
  since: number;
}

export type Claim = Omit<Lock, "since">;

export function listLocks(store: Store, repo?: Repo): Lock[] {
  return store.all("SELECT * FROM locks WHERE repo = coalesce(?, repo) ORDER BY since", repo?.key);
}

/** The lock that stands in the way of a claim, if one does. */
export function rivalOf(store: Store, { repo, kind, name, owner }: Claim): Lock | undefined {
  const sql = "SELECT * FROM locks WHERE repo = ? AND kind = ? AND name = ? AND owner <> ?";
  return store.all<Lock>(sql, repo, kind, name, owner)[0];
}

export function takeLock(store: Store, { repo, kind, name, owner }: Claim): void {
  store.run("INSERT OR REPLACE INTO locks VALUES (?, ?, ?, ?, ?)", repo, kind, name, owner, dateNow());
}

export function releaseLock(store: Store, { repo, kind, name }: Claim): void {
  store.run("DELETE FROM locks WHERE repo = ? AND kind = ? AND name = ?", repo, kind, name);
  store.afterCommit(store.ring);
}

export function releaseJobLocks(store: Store, job: string): void {
  store.run("DELETE FROM locks WHERE kind <> 'branch' AND owner = ?", job);
  store.afterCommit(store.ring);
}

export function releaseTaskLocks(store: Store, task: { repo: Repo; id: string }): void {
  store.run("DELETE FROM locks WHERE kind = 'branch' AND repo = ? AND owner = ?", task.repo.key, task.id);
  store.afterCommit(store.ring);
}
