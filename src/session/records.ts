import { OmhError } from "../core/errors.ts";
import { isSessionId, type Repo, type Session } from "../core/session.ts";
import { jsonStore } from "../core/store.ts";
import { sessionsOf } from "../home/sessions.ts";
import type { Seat } from "../sandbox/plan/purpose.ts";

export interface SessionRecord {
  /** The harness that the sandbox was last made for, or `shell`. */
  harness: string;
  account?: string;
  name?: string;
  createdAt: string;
  usedAt: string;
  /** Set until the worktree has all its files. */
  unfinished?: true;
  /** Made for a check or a login, and never the one that a plain launch joins. */
  scratch?: true;
  /** The job that it was made for. A plain launch never joins it. */
  job?: string;
  /** The job whose pod has its files. */
  away?: string;
  seat?: Seat;
}

const records = jsonStore<SessionRecord>(1, "soon");

export function readRecord(session: Session): SessionRecord | undefined {
  return records.read(session.record);
}

export function writeRecord(session: Session, record: SessionRecord): void {
  records.write(session.record, record);
}

/** Changes a record that exists. */
export function updateRecord(session: Session, changes: Partial<SessionRecord>): void {
  const record = readRecord(session);
  if (record) writeRecord(session, { ...record, ...changes });
}

export function lastUsedSession(repo: Repo): Session | undefined {
  const used = sessionsOf(repo).flatMap((session) => {
    const record = readRecord(session);
    return record && !record.scratch && !record.job && !record.seat ? { session, at: record.usedAt } : [];
  });
  return used.sort((a, b) => (a.at < b.at ? -1 : 1)).at(-1)?.session;
}

export function sessionCalled(repo: Repo, idOrName: string): Session | undefined {
  const isCalled = (session: Session) =>
    isSessionId(idOrName) ? session.id === idOrName : readRecord(session)?.name === idOrName;
  return sessionsOf(repo).find(isCalled);
}

/** The session with this id or name; with neither, the one used last. */
export function findSession(repo: Repo, idOrName: string | undefined): Session {
  const session = idOrName === undefined ? lastUsedSession(repo) : sessionCalled(repo, idOrName);
  if (session) return session;
  const ids = sessionsOf(repo).map(({ id }) => id);
  if (ids.length === 0) {
    const which = idOrName === undefined ? "no sessions" : `no session ${idOrName}, nor any other`;
    throw new OmhError("session_not_found", `this checkout has ${which}`, {
      remedy: "Start one: omh claude",
    });
  }
  throw new OmhError(
    "session_not_found",
    `this checkout has no session ${idOrName}; it has ${ids.join(", ")}`,
    {
      remedy: "List them: omh s",
    },
  );
}
