import { type Comment, commentsSince } from "../../github/comments.ts";
import { markerOf } from "../../github/marker.ts";
import { feedOf, updateFeed } from "../tables.ts";
import type { Watch } from "../watch.ts";
import { addressedLines } from "./lines.ts";

/** How long a comment may take to reach the replica that serves the feed. */
const REPLICA_LAG_MS = 30_000;
const WIDEST_WINDOW_MS = 5 * 60_000;

/**
 * Where the feed and the webhook meet. A comment counts as it is first seen, and an edit never does: any writer
 * can edit another's comment. Returns how many were new.
 */
export function noteComments({ store, slug }: Pick<Watch, "store" | "slug">, comments: Comment[]): number {
  const began = feedOf(store, slug)?.began ?? Number.POSITIVE_INFINITY;
  const isSeen = (id: number) =>
    store.all("SELECT 1 FROM inbox WHERE slug = ? AND id = ?", slug, id).length > 0;
  const fresh = comments.filter(({ id, createdAt }) => createdAt >= began && !isSeen(id));
  if (fresh.length === 0) return 0;
  store.transaction(() => {
    for (const comment of fresh) {
      const mayCommand = !markerOf(comment.body) && addressedLines(comment.body).length > 0;
      const data = mayCommand ? JSON.stringify(comment) : null;
      store.run("INSERT OR IGNORE INTO inbox (slug, id, data) VALUES (?, ?, ?)", slug, comment.id, data);
    }
    store.afterCommit(store.ring);
  });
  return fresh.length;
}

/** The cursor is part of the URL, and only an unchanged URL is free, so it moves seldom. */
export async function pollFeed(watch: Watch): Promise<void> {
  const { store, github, slug } = watch;
  const feed = feedOf(store, slug);
  if (!feed) return;
  const replicated = github.limits.now() - REPLICA_LAG_MS;
  const comments = await commentsSince(github, slug, feed.cursor);
  // A deletion while paging hides a comment, so the cursor waits for a second reading that finds nothing new.
  if (noteComments(watch, comments) > 0 || comments.length === 0) return;
  const isQuiet = comments.every(({ updatedAt }) => updatedAt < replicated - 1000);
  const isWide = comments.some(({ updatedAt }) => updatedAt < replicated - WIDEST_WINDOW_MS);
  if (isQuiet || isWide)
    updateFeed(store, slug, { cursor: Math.min(replicated, github.limits.now() - REPLICA_LAG_MS) });
}
