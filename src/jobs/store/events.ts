import { dateNow } from "../../core/context.ts";
import type { Repo } from "../../core/session.ts";
import { clipped, scrub } from "../redact.ts";
import type { Store } from "./database.ts";

export interface JobEvent {
  id: number;
  at: number;
  /** Those that begin with `job.` are the ones that `omh events` carries. */
  kind: string;
  job: string | null;
  /** The repository's key. */
  repo: string | null;
  message: string;
}

const LONGEST_MESSAGE = 4000;

export function recordEvent(
  store: Store,
  about: { id?: string; repo: Repo },
  kind: string,
  message: string,
): void {
  const values = [dateNow(), kind, about.id, about.repo.key, clipped(scrub(message), LONGEST_MESSAGE)];
  store.run("INSERT INTO events (at, kind, job, repo, message) VALUES (?, ?, ?, ?, ?)", ...values);
  store.afterCommit(store.ring);
}

export function eventsOf(store: Store, job: string, after = 0): JobEvent[] {
  return store.all("SELECT * FROM events WHERE job = ? AND id > ? ORDER BY id", job, after);
}

export function eventsAfter(store: Store, after: number, limit = 500): JobEvent[] {
  return store.all("SELECT * FROM events WHERE id > ? ORDER BY id LIMIT ?", after, limit);
}

export function lastEventId(store: Store): number {
  return store.all<{ id: number | null }>("SELECT max(id) AS id FROM events")[0]?.id ?? 0;
}

/** The `job.*` events, oldest first: the newest `limit` of them, or the first `limit` after an id. */
export function outcomes(
  store: Store,
  { repo, after, limit }: { repo?: Repo; after?: number; limit: number },
): JobEvent[] {
  const sql = `SELECT * FROM events WHERE id > ? AND kind LIKE 'job.%' AND repo = coalesce(?, repo)
    ORDER BY id ${after === undefined ? "DESC" : "ASC"} LIMIT ?`;
  return store.all<JobEvent>(sql, after ?? 0, repo?.key, limit).sort((one, other) => one.id - other.id);
}

/**
 * Hands each new event to `take`, and moves the named cursor in the same transaction. So what `take` writes
 * to the store is written exactly once, whenever the process dies.
 */
export function consumeEvents(store: Store, cursor: string, take: (event: JobEvent) => void): void {
  const position = () =>
    store.all<{ event: number }>("SELECT event FROM cursors WHERE name = ?", cursor)[0]?.event ?? 0;
  while (position() < lastEventId(store)) {
    store.transaction(() => {
      for (const event of eventsAfter(store, position())) {
        take(event);
        store.run("INSERT OR REPLACE INTO cursors VALUES (?, ?)", cursor, event.id);
      }
    });
  }
}
