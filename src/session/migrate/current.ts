import type { Session } from "../../core/session.ts";
import { findLedger, isCurrent, isFilled, type Ledger, readLedger } from "../../git/ledger.ts";
import { hasUnfinishedUpdate } from "../../workspace/sandbox-repo/journal.ts";

function isOutdated(session: Session): boolean {
  const ledger = findLedger(session);
  return ledger !== undefined && isFilled(ledger) && !isCurrent(ledger);
}

/** Whether an omh was killed while it changed the session, or an earlier release made it. */
export const needsUpdate = (session: Session): boolean => hasUnfinishedUpdate(session) || isOutdated(session);

/** For one who holds the sandbox's lock, while the sandbox cannot run. */
export async function updateSession(session: Session, isRunning: boolean): Promise<void> {
  if (!needsUpdate(session)) return;
  const [{ withScratch }, { finishUpdate }, { migrate }] = await Promise.all([
    import("../../git/scratch.ts"),
    import("../../workspace/sandbox-repo/update.ts"),
    import("./migrate.ts"),
  ]);
  await withScratch(session, async (scratch) => {
    await finishUpdate(scratch);
    if (isOutdated(session)) await migrate(scratch, isRunning);
  });
}

/** The ledger, once the session is as this release expects it. */
export async function currentLedger(session: Session): Promise<Ledger> {
  if (needsUpdate(session)) {
    const { whilePausedIfPossible } = await import("../lifecycle.ts");
    await whilePausedIfPossible(session, (isRunning) => updateSession(session, isRunning));
  }
  return readLedger(session);
}
