import { existsSync, realpathSync } from "node:fs";
import { join, sep } from "node:path";
import { listNames, readText } from "../core/files.ts";
import type { Repo, Session } from "../core/session.ts";
import { keyRegisteredAt, registeredCheckout } from "../home/checkouts.ts";
import { inHome } from "../home/layout.ts";
import { sessionAt, sessionsOf } from "../home/sessions.ts";

/**
 * A checkout keeps its key when it moves, so that no worktree or container has to be renamed. Its sessions'
 * registrations travel in its git directory, and they name that key.
 */

/** `movedFrom` is set until the registry has been told of the move. */
export type FoundRepo = Repo & { movedFrom?: string };

/** The sessions of this home that a git directory registers, each under the key that it was made with. */
export function registeredSessions({ root, commonDir }: Omit<Repo, "key">): Session[] {
  const own = inHome.worktrees();
  const isOwn = (folder: string) => folder === own || (existsSync(own) && folder === realpathSync(own));
  return listNames(join(commonDir, "worktrees"))
    .filter((name) => /^omh-s\d+$/.test(name))
    .flatMap((name) => {
      const pointer = readText(join(commonDir, "worktrees", name, "gitdir")) ?? "";
      const [, folder, key = "", folderName = ""] =
        /^(.*)\/([a-z0-9-]+)\/([^/]+)\/\.git\n?$/s.exec(pointer) ?? [];
      const session = folder && isOwn(folder) ? sessionAt({ root, commonDir, key }, folderName) : undefined;
      return session && name === `omh-${session.id}` ? session : [];
    });
}

/** Whether the git directory at `place` registers a session that the home has under that key. */
function hasSessions(place: Repo): boolean {
  const recorded = new Set(sessionsOf(place).map(({ uid }) => uid));
  return registeredSessions(place).some(({ uid }) => recorded.has(uid));
}

/** Where the registry has a checkout, if that has moved to `repo`. While a session is still there, this is a copy. */
function vacatedRoot(repo: Repo): string | undefined {
  const before = registeredCheckout(repo.key);
  return before && hasSessions(repo) && !hasSessions(before) ? before.root : undefined;
}

/** The key of what was last at this path, or else a new one. */
function keyForPath(commonDir: string, keyFor: (salt: string) => string): string {
  const known = keyRegisteredAt(commonDir, keyFor(""));
  if (known) return known;
  // Another checkout may have taken this path's key along with it.
  let salt = "";
  while (registeredCheckout(keyFor(salt))) salt += sep;
  return keyFor(salt);
}

/** Gives a checkout the key that it had before any move. It writes nothing. */
export function identify(root: string, commonDir: string, keyFor: (salt: string) => string): FoundRepo {
  const named = [...new Set(registeredSessions({ root, commonDir }).map(({ repo }) => repo.key))];
  const settled = named.find((key) => registeredCheckout(key)?.commonDir === commonDir);
  if (settled) return { root, commonDir, key: settled };
  for (const key of named) {
    const movedFrom = vacatedRoot({ root, commonDir, key });
    if (movedFrom) return { root, commonDir, key, movedFrom };
  }
  // The registry has lost its entry.
  const lost = named.find((key) => !registeredCheckout(key) && hasSessions({ root, commonDir, key }));
  return { root, commonDir, key: lost ?? keyForPath(commonDir, keyFor) };
}
