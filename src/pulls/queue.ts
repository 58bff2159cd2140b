import { reasonOf } from "../engine/errors.ts";
import { answered } from "../github/errors.ts";
import { steadyNow } from "../jobs/store/clock.ts";
import type { Watch } from "./watch.ts";

export interface Waiting<T> {
  id: number;
  item: T;
  /** How often it has been started before, whether that failed or the process died. */
  tries: number;
  /** By the steady clock. */
  due: number;
}

const LONGEST_WAIT_MS = 5 * 60_000;

export function waitingIn<T>({ store, slug }: Watch, table: "inbox" | "outbox"): Waiting<T>[] {
  const sql = `SELECT id, data, tries, due FROM ${table} WHERE slug = ? AND data IS NOT NULL ORDER BY id`;
  return store
    .all<Omit<Waiting<T>, "item"> & { data: string }>(sql, slug)
    .map(({ data, ...row }) => ({ ...row, item: store.decode<T>(data) }));
}

/**
 * Gives each row that is due to `take`, which removes it. One that fails waits longer each time, and holds back
 * only the rest of its own thread. Returns the time until one is next due.
 */
export async function workThrough<T extends { thread: number }>(
  watch: Watch,
  table: "inbox" | "outbox",
  rows: Waiting<T>[],
  take: (row: Waiting<T>) => Promise<void>,
): Promise<number> {
  const { store, slug, github } = watch;
  const heldUntil = new Map<number, number>();
  for (const row of rows) {
    if (watch.isStopping()) break;
    if (heldUntil.has(row.item.thread)) continue;
    const now = steadyNow(store);
    const due = Math.max(row.due, now + github.limits.pausedMs());
    if (due > now) {
      heldUntil.set(row.item.thread, due);
      continue;
    }
    try {
      await take(row);
    } catch (error) {
      if (answered(error, 401)) throw error;
      const next = steadyNow(store) + Math.min(LONGEST_WAIT_MS, github.retryMs * 2 ** row.tries);
      store.run(
        `UPDATE ${table} SET tries = ?, due = ? WHERE slug = ? AND id = ?`,
        row.tries + 1,
        next,
        slug,
        row.id,
      );
      heldUntil.set(row.item.thread, next);
      watch.log(`#${row.item.thread} will be tried again: ${reasonOf(error)}`);
    }
  }
  return Math.min(...heldUntil.values()) - steadyNow(store);
}
