import { join } from "node:path";
import { GUEST } from "../../core/paths.ts";
import type { Mount } from "../../core/sandbox.ts";
import type { Repo, Session } from "../../core/session.ts";
import { inHome } from "../../home/layout.ts";
import type { PlanInput } from "./input.ts";
import type { PlanPart } from "./part.ts";
import { may } from "./purpose.ts";

/** As images/guest/seat-copy knows them. All are read-only. */
export const GUEST_SEAT = {
  checkout: "/omh/checkout",
  sandboxRepo: "/omh/checkout.git",
  prefetched: "/omh/prefetched",
  evidence: "/omh/review",
} as const;

export const EVIDENCE = {
  diff: "pr.diff",
  verdicts: "prior-verdicts.json",
  settings: "settings.diff",
} as const;

export const evidenceOf = (session: Session, ...name: string[]): string =>
  join(session.run, "seat", "review", ...name);

export const prefetchedIn = (repo: Repo, ...name: string[]): string => inHome.prefetched(repo.key, ...name);

export function seatPart({ seat, session }: PlanInput): PlanPart {
  if (!seat) return {};
  const { prefetched, prefetches, hasDiff } = seat;
  return {
    mounts: [{ kind: "bind", source: evidenceOf(session), target: GUEST_SEAT.evidence, readOnly: true }],
    env: {
      TMPDIR: "/tmp",
      OMH_CHECKOUT: GUEST_SEAT.checkout,
      OMH_PRIOR_VERDICTS: `${GUEST_SEAT.evidence}/${EVIDENCE.verdicts}`,
      ...(hasDiff && { OMH_PR_DIFF: `${GUEST_SEAT.evidence}/${EVIDENCE.diff}` }),
      ...(prefetched && !prefetches && { npm_config_prefer_offline: "true" }),
    },
    preparations: [[`${GUEST.bin}/seat-copy`, "make"]],
    stamp: { seat: seat.fork ? "for a fork" : "read-only" },
  };
}

function confined(mount: Mount, session: Session): Mount[] {
  if (mount.kind === "tmpfs") return [mount];
  const copy = (name: string): Mount => ({ ...mount, source: join(session.run, "seat", name) });
  const original = (target: string): Mount => ({ ...mount, target, readOnly: true });
  switch (mount.target) {
    case GUEST.work:
      return [copy("work"), original(GUEST_SEAT.checkout)];
    case `${GUEST.work}/.git`:
      return [mount, original(`${GUEST_SEAT.checkout}/.git`)];
    case GUEST.sandboxRepo:
      return [copy("git"), original(GUEST_SEAT.sandboxRepo)];
  }
  const goesWithIt =
    mount.kind === "volume" ? mount.owner === "session" : mount.source.startsWith(`${session.run}/`);
  return [goesWithIt ? mount : { ...mount, readOnly: true }];
}

/** Whatever the parts asked for, a seat can write only what is thrown away with it. */
export function seatMounts({ purpose, seat, session }: PlanInput, mounts: Mount[]): Mount[] {
  if (may(purpose, "writing")) return mounts;
  const own = mounts.flatMap((mount) => confined(mount, session));
  if (!seat?.prefetched) return own;
  const source = prefetchedIn(session.repo, seat.prefetched);
  return [...own, { kind: "bind", source, target: GUEST_SEAT.prefetched, readOnly: !seat.prefetches }];
}
