import { existsSync, mkdirSync, realpathSync, rmdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { listNames, makeDirectory, readText, removeAll } from "../core/files.ts";
import { isSessionId, type Repo, type Session } from "../core/session.ts";
import { registeredSessions } from "../git/identify.ts";
import { branchRef, registrationOf, writeFiles } from "../git/layout.ts";
import { type GitLocation, git, gitLines, usersRepo } from "../git/run.ts";
import { inHome } from "../home/layout.ts";
import { sessionsListedIn } from "../home/sessions.ts";

const usesReftable = (repo: Repo) => existsSync(join(repo.commonDir, "reftable"));

async function sessionBranches(repo: Repo): Promise<string[]> {
  if (usesReftable(repo)) {
    return gitLines(usersRepo(repo), ["for-each-ref", "--format=%(refname:lstrip=3)", "refs/heads/omh/"]);
  }
  const loose = join(repo.commonDir, "refs/heads/omh");
  const packed = readText(join(repo.commonDir, "packed-refs"))?.match(/(?<= refs\/heads\/omh\/)s\d+/g);
  return [...(existsSync(`${loose}/.`) ? listNames(loose) : []), ...(packed ?? [])];
}

/** The ids that have a worktree, a registration, a sandbox repository or a branch. */
export async function takenSessionIds(repo: Repo): Promise<Set<string>> {
  const names = [
    ...sessionsListedIn(repo, inHome.worktrees(repo.key), inHome.sandboxRepos(repo.key)).map(({ id }) => id),
    ...listNames(join(repo.commonDir, "worktrees")).map((name) => /^omh-(.*)/.exec(name)?.[1] ?? ""),
    ...(await sessionBranches(repo)),
  ];
  return new Set(names.filter(isSessionId));
}

/** The session's place in the user's repository: its HEAD and its index, but never its files. */
export function registeredPlace(session: Session): GitLocation {
  return { gitDir: registrationOf(session), isUsers: true };
}

/** What `git worktree add --lock` records. The lock keeps the user's own `git worktree prune` off it. */
export async function register(session: Session): Promise<void> {
  const registration = registrationOf(session);
  makeDirectory(dirname(session.worktree));
  mkdirSync(session.worktree, { recursive: true });
  const isReftable = usesReftable(session.repo);
  writeFiles(registration, {
    locked: `an omh session; remove it with: omh ${session.id} rm\n`,
    gitdir: `${realpathSync(session.worktree)}/.git\n`,
    commondir: "../..\n",
    HEAD: `ref: ${isReftable ? "refs/heads/.invalid" : branchRef(session)}\n`,
    ...(isReftable ? { "reftable/": "", "refs/heads": "" } : {}),
  });
  const pointer = join(session.worktree, ".git");
  if (!existsSync(pointer)) writeFileSync(pointer, `gitdir: ${registration}\n`, { flag: "wx" });
  if (isReftable) await git(registeredPlace(session), ["symbolic-ref", "HEAD", branchRef(session)]);
}

/** Removes this session's registration and no other: a second omh home may have used the same id. */
export function unregister(session: Session): void {
  const registration = registrationOf(session);
  const recorded = readText(join(registration, "gitdir"))?.replace(/\n$/, "");
  const parent = dirname(session.worktree);
  const own = join(existsSync(parent) ? realpathSync(parent) : parent, basename(session.worktree), ".git");
  if (recorded !== undefined && recorded !== own && existsSync(recorded)) return;
  removeAll(registration);
  const all = dirname(registration);
  if (existsSync(all) && listNames(all).length === 0) rmdirSync(all);
}

/** Removes the locked entries of sessions that prune took while this checkout could not be found. */
export function forgetRemoved(repo: Repo): void {
  for (const session of registeredSessions(repo)) {
    if (![session.worktree, session.sandboxRepo, session.record].some(existsSync))
      removeAll(registrationOf(session));
  }
}
