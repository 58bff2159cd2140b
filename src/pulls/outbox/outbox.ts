import { randomBytes } from "node:crypto";
import type { Permission } from "../../github/repositories.ts";
import type { JobRecord } from "../../jobs/store/record.ts";
import type { Watch } from "../watch.ts";

/** A request that omh must send to GitHub. It is written in the transaction that makes it due, and carried out afterwards. */
export type OutboxRequest =
  | { kind: "reaction"; comment: number }
  | { kind: "comment"; body: string }
  | { kind: "inline" | "push" | "pause"; job: JobRecord }
  | { kind: "merge"; head: string; asker: Permission }
  | { kind: "merge notice"; head: string }
  | { kind: "status" | "tidy" };

/** `thread` is 0 for work that has no pull request yet. `key` is its marker, which nobody can guess beforehand. */
export type OutboxEntry = OutboxRequest & { thread: number; key: string };

/** What is written to the store in the transaction that removes an entry. */
export type Sequel = (() => void) | undefined;

export function enqueueRequest(
  { store, slug }: Pick<Watch, "store" | "slug">,
  thread: number,
  request: OutboxRequest,
): void {
  const entry: OutboxEntry = { ...request, thread, key: randomBytes(9).toString("hex") };
  store.run("INSERT INTO outbox (slug, data) VALUES (?, ?)", slug, store.encode(entry));
  store.afterCommit(store.ring);
}

export function say(watch: Pick<Watch, "store" | "slug">, thread: number, body: string): void {
  enqueueRequest(watch, thread, { kind: "comment", body });
}
