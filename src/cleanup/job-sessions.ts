import { OmhError } from "../core/errors.ts";
import type { Session } from "../core/session.ts";
import { reclaimOne } from "../jobs/reclaim/pass.ts";
import { openStore } from "../jobs/store/database.ts";
import { inUse, type Judgement, removable } from "./finding.ts";

/** A job's session in a checkout that exists goes by the daemon's rules, so that prune needs no daemon. */

async function reclaim(session: Session, job: string, dryRun: boolean) {
  const store = await openStore({ create: false });
  try {
    return await reclaimOne(store, session, job, dryRun);
  } finally {
    store.close();
  }
}

export async function judgeJobSession(session: Session, job: string): Promise<Judgement> {
  const { removed, reason } = await reclaim(session, job, true);
  return removed ? removable(reason) : inUse(reason);
}

export async function removeJobSession(session: Session, job: string): Promise<void> {
  const { removed, reason } = await reclaim(session, job, false);
  if (!removed) throw new OmhError("busy", reason);
}
