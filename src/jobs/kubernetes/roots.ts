import { posix } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { Mount } from "../../core/sandbox.ts";
import { rawOf } from "../../git/raw.ts";
import { GUEST_GRAPH } from "../../graph/plan/places.ts";
import type { Root } from "../../guest/pod/places.ts";
import { entriesIn } from "../../guest/pod/survey.ts";
import { GUEST_SEAT } from "../../sandbox/plan/seat.ts";

export type HostRoot = Root & { source: string };

/** The stamp of every entry that a pod was sent, by its root and raw path. */
export type Sent = Record<string, string>;

export const keyOf = ({ index }: Root, path: string): string => `${index}/${path}`;

/** The mounts whose changes come back, by their number. An index can be made again, and a seat is thrown away. */
export function rootsOf(mounts: Mount[]): HostRoot[] {
  if (mounts.some(({ target }) => target === GUEST_SEAT.checkout)) return [];
  return mounts.flatMap((mount, index) => {
    if (mount.kind !== "bind" || mount.readOnly || mount.target === GUEST_GRAPH.own) return [];
    const { source, target } = mount;
    const inner = mounts.filter((other) => other.target.startsWith(`${target}/`));
    return {
      index,
      source,
      target,
      covered: inner.map((other) => rawOf(posix.relative(target, other.target))),
    };
  });
}

export async function surveyRoots(roots: HostRoot[]): Promise<Sent> {
  const sent: Sent = {};
  let count = 0;
  for (const root of roots) {
    for (const [path, stamp] of entriesIn(root.source, new Set(root.covered))) {
      sent[keyOf(root, path)] = stamp;
      // A daemon has other jobs to attend to.
      if (++count % 1000 === 0) await setImmediate();
    }
  }
  return sent;
}
