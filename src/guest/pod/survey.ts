import { spawnSync } from "node:child_process";
import { chmodSync, lstatSync, readdirSync, readlinkSync } from "node:fs";
import { posix } from "node:path";
import type { Change, Root } from "./places.ts";

/** For each path, its kind and something that changes whenever it is written. */
export type Survey = Map<string, string>;

const kindOf = (stamp: string) => stamp.split(" ")[0] as Change["kind"];

/** Names need not be UTF-8, so paths are raw: one byte in each character. */
export const below = (folder: string, raw: string): Buffer =>
  Buffer.concat([Buffer.from(`${folder}/`), Buffer.from(raw, "latin1")]);

/** None for an entry that has gone, or that no archive could hold. */
export function stampOf(entry: Buffer): string | undefined {
  const stats = lstatSync(entry, { bigint: true, throwIfNoEntry: false });
  if (stats?.isDirectory()) return "folder";
  const kind = stats?.isFile() ? "file" : stats?.isSymbolicLink() && "link";
  return stats && kind ? `${kind} ${stats.ctimeNs} ${stats.size} ${stats.mode}` : undefined;
}

/** Each path below `from` with its stamp, parents first. A folder is read only after it has been yielded. */
export function* entriesIn(folder: string, skipped: Set<string>, from = ""): Generator<[string, string]> {
  const folders = [from];
  for (const parent of folders) {
    for (const name of readdirSync(below(folder, parent), "latin1").sort()) {
      const path = parent ? `${parent}/${name}` : name;
      const stamp = skipped.has(path) ? undefined : stampOf(below(folder, path));
      if (stamp) yield [path, stamp];
      if (stamp === "folder") folders.push(path);
    }
  }
}

const OWNER_CAN_READ: Partial<Record<Change["kind"], number>> = { file: 0o400, folder: 0o500 };

/** In a pod. What the agent has made unreadable is opened up, so that it can be sent. */
export function surveyFolder(folder: string, skipped: Set<string>): Survey {
  const survey: Survey = new Map();
  for (const [path, stamp] of entriesIn(folder, skipped)) {
    const [entry, needed] = [below(folder, path), OWNER_CAN_READ[kindOf(stamp)] ?? 0];
    const { mode } = lstatSync(entry);
    if ((mode & needed) !== needed) chmodSync(entry, mode | needed);
    survey.set(path, stamp);
  }
  return survey;
}

/** Dependencies and build output, which are large and would never be harvested. None, if git cannot say. */
export function ignoredIn(worktree: string): string[] {
  const args = ["-c", "core.fsmonitor=", "status", "--porcelain", "-z", "--no-renames", "--ignored=matching"];
  const env = { ...process.env, GIT_OPTIONAL_LOCKS: "0" };
  const { status, stdout } = spawnSync("/usr/bin/git", args, { cwd: worktree, env, maxBuffer: 1 << 28 });
  const entries = status === 0 ? stdout.toString("latin1").split("\0") : [];
  return entries.flatMap((entry) => /^!! (.*?)\/?$/s.exec(entry)?.[1] ?? []);
}

/** Parents come before their children. What was in a folder that has gone goes with it. */
export function changesIn(
  { index: root, target: folder }: Root,
  before: Survey,
  now: Survey,
  skipped: Set<string>,
): Change[] {
  const isInLiveFolder = (path: string) => !path.includes("/") || now.get(posix.dirname(path)) === "folder";
  const gone = [...before.keys()].filter(
    (path) => !now.has(path) && !skipped.has(path) && isInLiveFolder(path),
  );
  const written = [...now].filter(([path, stamp]) => before.get(path) !== stamp);
  return [
    ...gone.map((path): Change => ({ root, path, kind: "gone" })),
    ...written.map(([path, stamp]): Change => {
      const kind = kindOf(stamp);
      return {
        root,
        path,
        kind,
        target: kind === "link" ? readlinkSync(below(folder, path), "latin1") : undefined,
      };
    }),
  ];
}
