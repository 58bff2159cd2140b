import { silentReporter } from "../../core/reporter.ts";
import type { Session } from "../../core/session.ts";
import { withLock } from "../../home/lock.ts";
import { readRecord } from "../../session/records.ts";
import { removeSession } from "../../work/remove.ts";

/** Removes a job's seat with all that was written in it. An id that has passed to another session is left alone. */
export function leaveSeat(session: Session, job: string | undefined): Promise<void> {
  return withLock(`seat-${session.container}`, async () => {
    const record = readRecord(session);
    if (record?.seat && record.job === job)
      await removeSession(session, { yes: true, dropBranch: true }, silentReporter);
  });
}
