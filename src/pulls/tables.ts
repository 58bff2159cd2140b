import { steadyNow } from "../jobs/store/clock.ts";
import type { Store } from "../jobs/store/database.ts";

const MIGRATIONS = [
  `CREATE TABLE feeds (slug TEXT PRIMARY KEY, data TEXT NOT NULL);

  -- Every comment ever seen. One keeps its data only until it has been acted on.
  CREATE TABLE inbox (
    slug TEXT NOT NULL,
    id INTEGER NOT NULL,
    data TEXT,
    tries INTEGER NOT NULL DEFAULT 0,
    due INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (slug, id)
  );
  CREATE INDEX inbox_waiting ON inbox (slug, id) WHERE data IS NOT NULL;

  CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    slug TEXT NOT NULL,
    data TEXT NOT NULL,
    tries INTEGER NOT NULL DEFAULT 0,
    due INTEGER NOT NULL DEFAULT 0
  );

  CREATE TABLE heads (slug TEXT NOT NULL, sha TEXT NOT NULL, seen INTEGER NOT NULL, PRIMARY KEY (slug, sha));`,
];

export function withPullTables(store: Store): Store {
  store.migrate("pulls", MIGRATIONS);
  return store;
}

export interface Feed {
  /** The API that the repository is on. The same name elsewhere is somebody else's. */
  api: string;
  /** When it was first watched, by this machine's clock. Jobs that ended earlier are not published. */
  added: number;
  /** These two are by GitHub's clock. Nothing written before `began` is acted on. */
  began: number;
  cursor: number;
  /** Why the last poll failed. */
  problem?: string;
}

export function feedOf(store: Store, slug: string): Feed | undefined {
  return store.documents<Feed>("SELECT data FROM feeds WHERE slug = ?", slug)[0];
}

export function updateFeed(store: Store, slug: string, changes: Partial<Feed>): void {
  store.transaction(() => {
    const before = JSON.stringify(feedOf(store, slug) ?? {});
    const after = JSON.stringify({ ...JSON.parse(before), ...changes });
    if (after !== before) store.run("INSERT OR REPLACE INTO feeds VALUES (?, ?)", slug, after);
  });
}

/** When omh first saw a head, by the steady clock. Checks get their time to start from then, as a commit's own date can be anything. */
export function firstSeen(store: Store, slug: string, sha: string): number {
  const [known] = store.all<{ seen: number }>("SELECT seen FROM heads WHERE slug = ? AND sha = ?", slug, sha);
  if (!known) store.run("INSERT OR IGNORE INTO heads VALUES (?, ?, ?)", slug, sha, steadyNow(store));
  return known?.seen ?? steadyNow(store);
}
