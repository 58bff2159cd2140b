import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { digest } from "../core/digest.ts";
import { OmhError } from "../core/errors.ts";
import { listNames } from "../core/files.ts";
import type { Repo, Session } from "../core/session.ts";
import { checkoutWithKey, isPlaced, keysIn } from "./checkouts.ts";
import { inHome, SESSION_PLACES } from "./layout.ts";

/**
 * A short id such as s01 passes to a later session, so a session's paths have its unique id too. Docker Desktop can
 * serve the old folder for a path that was deleted and made again, and a process may outlive its session.
 */

/** Format 1 named a session's folders by its short id alone. */
const FOLDER_NAME = /^(s\d{2,})(?:-([0-9a-f]{12}))?$/;

/** The session whose entries in the home have this name, if it is one that omh gives. */
export function sessionAt(repo: Repo, folderName: string): Session | undefined {
  const [, id, uid] = FOLDER_NAME.exec(folderName) ?? [];
  return id ? sessionOf(repo, id, uid) : undefined;
}

function sessionOf(repo: Repo, id: string, uid: string | undefined): Session {
  const folderName = uid ? `${id}-${uid}` : id;
  return {
    repo,
    id,
    uid: uid ?? digest(`${repo.key} ${id}`),
    folderName,
    branch: `omh/${id}`,
    container: `omh-${repo.key}-${id}`,
    worktree: inHome.worktrees(repo.key, folderName),
    sandboxRepo: inHome.sandboxRepos(repo.key, `${folderName}.git`),
    ledger: inHome.sandboxRepos(repo.key, `${folderName}.json`),
    record: inHome.records(repo.key, `${folderName}.json`),
    run: inHome.run(repo.key, folderName),
  };
}

/** A session that does not exist yet, at paths that no other has had. */
export const newSession = (repo: Repo, id: string): Session =>
  sessionOf(repo, id, randomBytes(6).toString("hex"));

/** The sessions that these folders have entries for, in the order of their ids. */
export function sessionsListedIn(repo: Repo, ...folders: string[]): Session[] {
  const names = folders
    .flatMap((folder) => listNames(folder))
    .map((name) => name.replace(/\.(json|git)$/, ""));
  return [...new Set(names)]
    .flatMap((name) => sessionAt(repo, name) ?? [])
    .sort((a, b) => Number(a.id.slice(1)) - Number(b.id.slice(1)));
}

/** A checkout's sessions, in the order of their ids. */
export const sessionsOf = (repo: Repo): Session[] => sessionsListedIn(repo, inHome.records(repo.key));

/** The sessions of every checkout whose place is known. */
export const allSessions = (): Session[] =>
  keysIn("records").map(checkoutWithKey).filter(isPlaced).flatMap(sessionsOf);

/** Every session that the home holds anything for, with a record or not. */
export const sessionsWithTraces = (repo: Repo): Session[] =>
  sessionsListedIn(repo, ...SESSION_PLACES.map((place) => inHome[place](repo.key)));

/** Whether its short id has passed to a later session, and with that the names of its container and branch. */
export const isReplaced = (session: Session): boolean =>
  !existsSync(session.record) && sessionsOf(session.repo).some(({ id }) => id === session.id);

/** Comes before any use of those names. */
export function requireNotReplaced(session: Session): void {
  if (!isReplaced(session)) return;
  throw new OmhError("session_not_found", `${session.id} has been removed, and a later session has its id`, {
    remedy: "List the sessions: omh s",
  });
}
