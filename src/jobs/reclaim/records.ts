import { OmhError } from "../../core/errors.ts";
import type { Store } from "../store/database.ts";

export const CLEANUP_STATES = ["reclaimable", "pinned", "unproven", "quarantined"] as const;
export type CleanupState = (typeof CLEANUP_STATES)[number];

/** What came of the last look at one worktree. It is stored so that waits, and so fairness, outlast a restart. */
export interface CleanupRecord {
  /** The job that made the worktree. */
  id: string;
  state: CleanupState;
  reason: string;
  failures: number;
  /** How many looks in a row have given this reason. */
  repeats: number;
  /** By the steady clock. */
  next_at: number;
}

const MIGRATIONS = ["CREATE TABLE cleanups (id TEXT PRIMARY KEY, data TEXT NOT NULL)"];

export function readCleanupRecords(store: Store): Map<string, CleanupRecord> {
  store.migrate("cleanups", MIGRATIONS);
  return new Map(store.documents<CleanupRecord>("SELECT data FROM cleanups").map((each) => [each.id, each]));
}

export function saveCleanupRecord(store: Store, record: CleanupRecord): void {
  store.run("INSERT OR REPLACE INTO cleanups VALUES (?, ?)", record.id, JSON.stringify(record));
}

export function dropObligation(store: Store, id: string): void {
  store.run("DELETE FROM cleanups WHERE id = ?", id);
}

/** The next pass starts again on a quarantined worktree, with all of its checks. */
export function reopen(store: Store, id: string): void {
  if (readCleanupRecords(store).get(id)?.state !== "quarantined") {
    throw new OmhError("wrong_state", `the worktree of ${id} is not quarantined`, {
      remedy: "List those that are: omh job cleanup list --state quarantined",
    });
  }
  dropObligation(store, id);
}
