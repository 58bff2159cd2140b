import { existsSync, realpathSync } from "node:fs";
import { join, sep } from "node:path";
import { listNames, readText } from "../core/files.ts";
import type { Repo, Session } from "../core/session.ts";
import { jsonStore } from "../core/store.ts";
import { inHome } from "../home/layout.ts";
import { sessionAt, sessionsOf } from "../home/sessions.ts";

/**
 * A checkout keeps its key when it moves, so that no worktree or container has to be renamed. Its sessions'
 * registrations travel in its git directory, and they name that key.
 */

/** `movedFrom` is set until the sessions have been told of the move. */
export type FoundRepo = Repo & { movedFrom?: string };

const pins = jsonStore<{ checkouts: Repo[] }>(1);
const places = jsonStore<{ repo: Repo }>(1);

/** The checkouts that have moved, where they are now. */
export const movedCheckouts = (): Repo[] => pins.read(inHome.moved())?.checkouts ?? [];

export function pinCheckout(repo: Repo): void {
  const others = movedCheckouts().filter(
    ({ key, commonDir }) => key !== repo.key && commonDir !== repo.commonDir,
  );
  pins.write(inHome.moved(), { checkouts: [...others, repo] });
}

export function unpinCheckout(key: string): void {
  const checkouts = movedCheckouts().filter((pinned) => pinned.key !== key);
  if (checkouts.length < movedCheckouts().length) pins.write(inHome.moved(), { checkouts });
}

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

/** Where the key's sessions were made, unless one is still registered there: then this is a copy. */
function vacatedRoot(repo: Repo): string | undefined {
  const known = sessionsOf(repo).flatMap((session) => {
    const was = places.read(session.record)?.repo;
    return was ? { session, was } : [];
  });
  const isAt = (place: Repo, { uid }: Session) => registeredSessions(place).some((each) => each.uid === uid);
  if (known.some(({ session, was }) => was.commonDir !== repo.commonDir && isAt(was, session)))
    return undefined;
  return known.find(({ session }) => isAt(repo, session))?.was.root;
}

/** Gives a checkout the key that it had before any move. It writes nothing. */
export function identify(root: string, commonDir: string, keyFor: (salt: string) => string): FoundRepo {
  const moved = movedCheckouts();
  let key = moved.find((pinned) => pinned.commonDir === commonDir)?.key;
  // Another checkout may have taken this path's key along with it.
  for (let salt = ""; !key; salt += sep) {
    if (!moved.some((pinned) => pinned.key === keyFor(salt))) key = keyFor(salt);
  }

  const others = new Set(registeredSessions({ root, commonDir }).map(({ repo }) => repo.key));
  if (others.has(key)) return { root, commonDir, key };
  for (const other of others) {
    const movedFrom = vacatedRoot({ root, commonDir, key: other });
    if (movedFrom) return { root, commonDir, key: other, movedFrom };
  }
  return { root, commonDir, key };
}
