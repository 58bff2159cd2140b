import { type FSWatcher, watch as watchFolder } from "node:fs";
import { dirname, join, relative } from "node:path";
import { watch } from "chokidar";
import { ignored } from "../core/debug.ts";
import { makeDirectory } from "../core/files.ts";
import type { Repo, Session } from "../core/session.ts";
import { LAYOUT, omhHome } from "../home/layout.ts";

const MOST_FOLDERS = 16;

/** `work` may have changed files or commits, and so needs git. A `glance` needs only a few small files read. */
export type Change = "work" | "glance";

const KEY = /^[a-z0-9-]+$/;
const ID = /^s\d+(-[0-9a-f]+)?(\.json|\.git)?$/;

/** Below omh's home. Nothing else is watched, so that the number of watches depends on no worktree's size. */
const WATCHED: [Change, ...(string | RegExp)[]][] = [
  ["glance", LAYOUT.records, KEY, ID],
  ["glance", LAYOUT.gateways, KEY, /^(traffic|grants)$/, ID],
  ["glance", LAYOUT.run, KEY, ID, "checks.json"],
  ["work", LAYOUT.run, KEY, ID, "activity", /^(state|running|turns)$/],
  ["work", LAYOUT.sandboxRepos, KEY, ID, "refs", "heads", "omh", ID],
  ["work", LAYOUT.sandboxRepos, KEY, ID, "refs", "omh", "turn"],
  ["work", LAYOUT.sandboxRepos, KEY, ID, "worktrees", "work", /^(MERGE_HEAD|REBASE_HEAD)$/],
];

function ruleFor(parts: string[]) {
  const fits = (part: string, wanted?: string | RegExp) =>
    wanted instanceof RegExp ? wanted.test(part) : wanted === part;
  return WATCHED.find(([, ...path]) => parts.every((part, at) => fits(part, path[at])));
}

export interface Watch {
  close(): unknown;
}

const OPTIONS = { ignoreInitial: true, followSymlinks: false, atomic: false } as const;

/** Tells of changes to what omh and the sandboxes record about sessions: one checkout's, or all. */
export function watchSessions(
  repo: Repo | undefined,
  onChange: (change: Change, key: string, id: string) => void,
  onReady: (error?: unknown) => void,
): Watch {
  const home = omhHome();
  makeDirectory(home);
  const partsOf = (path: string) => relative(home, path).split("/").filter(Boolean);
  const ignored = (path: string) => {
    const parts = partsOf(path);
    return !ruleFor(parts) || (repo !== undefined && parts.length > 1 && parts[1] !== repo.key);
  };
  return watch(home, { ...OPTIONS, ignored })
    .on("all", (_event, path) => {
      const parts = partsOf(path);
      const id = parts.slice(2).find((part) => ID.test(part));
      onChange(ruleFor(parts)?.[0] ?? "glance", parts[1] ?? "", id?.split(/[-.]/)[0] ?? "");
    })
    .on("ready", onReady)
    .on("error", onReady);
}

/** One watch a folder, where chokidar would take one for each file in it. A folder that is not there is skipped. */
function watchFolders(folders: string[], onChange: (name: string) => void): Watch {
  const watchers = folders.flatMap((folder): FSWatcher[] => {
    try {
      return [watchFolder(folder, (_event, name) => onChange(name ?? "")).on("error", ignored)];
    } catch (error) {
      ignored(error);
      return [];
    }
  });
  return { close: () => watchers.map((watcher) => watcher.close()) };
}

/** Trunk and its upstream, which decide how far behind a session is. */
export function watchBranches({ commonDir }: Repo, onChange: () => void): Watch {
  const folders = ["refs/heads", "refs/remotes/origin", "reftable"].map((path) => join(commonDir, path));
  return watchFolders(folders, (name) => name.endsWith(".lock") || onChange());
}

/** Where an editor or a shell, which run no hook, is most likely to write next. */
export function watchEdits({ worktree }: Session, changedFiles: string[], onChange: () => void): Watch {
  const folders = [...new Set([".", ...changedFiles.map((file) => dirname(file))])].slice(0, MOST_FOLDERS);
  return watchFolders(
    folders.map((folder) => join(worktree, folder)),
    onChange,
  );
}
