import type { Repo, Session } from "../core/session.ts";
import { withLock } from "../home/lock.ts";
import { requireNotReplaced } from "../home/sessions.ts";

/** These locks go by the short id, as the container and the branch do. Only the id's present owner gets past them. */
function withSessionLock<T>(what: string, session: Session, work: () => Promise<T>): Promise<T> {
  return withLock(`${what}-${session.repo.key}-${session.id}`, async () => {
    requireNotReplaced(session);
    return work();
  });
}

/** Held while a session's container is made, replaced, paused, stopped or removed. */
export function withSandboxLock<T>(session: Session, work: () => Promise<T>): Promise<T> {
  return withSessionLock("sandbox", session, work);
}

/** Held by whatever changes a session's branch, ledger or files. It is taken before the sandbox's lock. */
export function withWorkLock<T>(session: Session, work: () => Promise<T>): Promise<T> {
  return withSessionLock("work", session, work);
}

/** Held while an id is chosen and claimed. */
export function withIdLock<T>(repo: Repo, work: () => Promise<T>): Promise<T> {
  return withLock(`ids-${repo.key}`, work);
}
