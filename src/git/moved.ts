import { existsSync, realpathSync } from "node:fs";
import { join, sep } from "node:path";
import { listNames, readText } from "../core/files.ts";
import { inHome } from "../core/paths.ts";
import { isSessionId, type Repo, sessionOf } from "../core/session.ts";
import { jsonStore } from "../core/store.ts";

/**
 * A checkout keeps its key when it moves, so that no worktree or container has to be renamed. Its sessions'
 * registrations travel in its git directory, and they name that key.
 */

/** `movedFrom` is set until the sessions have been told of the move. */
export type FoundRepo = Repo & { movedFrom?: string };

const pins = jsonStore<{ checkouts: Repo[] }>(1);
const places = jsonStore<{ repo: Repo }>(1);

/** The checkouts that have moved, where they are now. */
export const movedCheckouts = (): Repo[] => pins.read(inHome("moved.json"))?.checkouts ?? [];

export function pinCheckout(repo: Repo): void {
  const others = movedCheckouts().filter(
    ({ key, commonDir }) => key !== repo.key && commonDir !== repo.commonDir,
  );
  pins.write(inHome("moved.json"), { checkouts: [...others, repo] });
}

export function unpinCheckout(key: string): void {
  const checkouts = movedCheckouts().filter((pinned) => pinned.key !== key);
  if (checkouts.length < movedCheckouts().length) pins.write(inHome("moved.json"), { checkouts });
}

/** The key under which this home made the worktree that a git directory registers for `id`. */
function registeredKey(commonDir: string, id: string): string | undefined {
  const pointer = readText(join(commonDir, "worktrees", `omh-${id}`, "gitdir")) ?? "";
  const [, folder, key] = /^(.*)\/([a-z0-9-]+)\/s\d+\/\.git\n?$/s.exec(pointer) ?? [];
  const own = inHome("worktrees");
  return folder === own || (folder && existsSync(own) && folder === realpathSync(own)) ? key : undefined;
}

/** Where the key's sessions were made, unless one is still registered there: then this is a copy. */
function vacatedRoot(repo: Repo): string | undefined {
  const ids = listNames(inHome("sessions", repo.key)).map((name) => name.replace(/\.json$/, ""));
  const known = ids.filter(isSessionId).flatMap((id) => {
    const was = places.read(sessionOf(repo, id).record)?.repo;
    return was ? { id, was } : [];
  });
  const isAt = (commonDir: string, id: string) => registeredKey(commonDir, id) === repo.key;
  if (known.some(({ id, was }) => was.commonDir !== repo.commonDir && isAt(was.commonDir, id)))
    return undefined;
  return known.find(({ id }) => isAt(repo.commonDir, id))?.was.root;
}

/** Gives a checkout the key that it had before any move. It writes nothing. */
export function identify(root: string, commonDir: string, keyFor: (salt: string) => string): FoundRepo {
  const moved = movedCheckouts();
  let key = moved.find((pinned) => pinned.commonDir === commonDir)?.key;
  // Another checkout may have taken this path's key along with it.
  for (let salt = ""; !key; salt += sep) {
    if (!moved.some((pinned) => pinned.key === keyFor(salt))) key = keyFor(salt);
  }

  const others = new Set<string>();
  for (const name of listNames(join(commonDir, "worktrees")).filter((each) => /^omh-s\d+$/.test(each))) {
    const registered = registeredKey(commonDir, name.slice("omh-".length));
    if (registered === key) return { root, commonDir, key };
    if (registered) others.add(registered);
  }
  for (const other of others) {
    const movedFrom = vacatedRoot({ root, commonDir, key: other });
    if (movedFrom) return { root, commonDir, key: other, movedFrom };
  }
  return { root, commonDir, key };
}
