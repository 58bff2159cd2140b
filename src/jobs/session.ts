import type { Session } from "../core/session.ts";
import { sessionsOf } from "../home/sessions.ts";
import { readRecord } from "../session/records.ts";
import type { Job } from "./types.ts";

/** The session that a job works in, while it exists. Its record decides, because session ids are reused. */
export function sessionOfJob(
  job: Pick<Job, "id" | "repo" | "workspace" | "session" | "created_at">,
): Session | undefined {
  const isIts = (session: Session) => {
    const record = readRecord(session);
    if (record?.job === job.workspace && job.workspace) return true;
    return (
      record?.job === job.id && (session.id === job.session || Date.parse(record.createdAt) >= job.created_at)
    );
  };
  const sessions = sessionsOf(job.repo);
  return sessions.filter(({ id }) => id === job.session).find(isIts) ?? sessions.find(isIts);
}
