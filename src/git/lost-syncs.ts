import { type History, reachedBy } from "./history.ts";
import type { FilledLedger, Sync } from "./ledger.ts";

/**
 * An agent that resets or switches to a commit from before a sync takes trunk's changes out of its files
 * without meaning to. Landing those files would reverse them.
 */

/** A ledger that lists no syncs gives them as one, from the seed. */
export function syncsOf({ syncs, markers, seed, base }: FilledLedger): Sync[] {
  return syncs ?? markers.slice(-1).map((marker) => ({ marker, name: base.name, from: seed, to: base }));
}

export interface LostSync extends Omit<Sync, "marker"> {
  markers: string[];
}

/** The syncs that the sandbox's HEAD does not reach. Those that follow on from one another come as one. */
export function lostSyncs(ledger: FilledLedger, history: History | undefined): LostSync[] {
  const reached = history && reachedBy(history);
  const lost: LostSync[] = [];
  for (const { marker, name, from, to } of syncsOf(ledger).filter((sync) => !reached?.has(sync.marker))) {
    const earlier = lost.at(-1)?.to.commit === from.commit ? lost.pop() : undefined;
    lost.push({ name, from: earlier?.from ?? from, to, markers: [...(earlier?.markers ?? []), marker] });
  }
  return lost;
}

/** The syncs, with `commit` in the place of those markers. */
export function heldBy(commit: string, markers: readonly string[], syncs: Sync[]): Sync[] {
  return syncs.map((sync) => (markers.includes(sync.marker) ? { ...sync, marker: commit } : sync));
}
