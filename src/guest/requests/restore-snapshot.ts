import { lstatSync } from "node:fs";
import { posix } from "node:path";
import { unlessThrown } from "../../core/errors.ts";
import { removeFile } from "../../core/files.ts";
import { GUEST } from "../../core/paths.ts";
import type { ArgsOf } from "../../sandbox/protocol/requests.ts";
import { fieldsOf, git, nulSeparated, run } from "./run.ts";

const BEFORE_UNDO = "Before undo";
const LATEST_SNAPSHOT = "refs/omh/turn";
const INDEX = `/tmp/omh-undo-index.${process.pid}`;
const IN_OWN_INDEX = { GIT_INDEX_FILE: INDEX };

const takeSnapshot = (...args: string[]) =>
  run(`${GUEST.bin}/git-turn`, args, { env: { OMH_TURN_INDEX: INDEX } });

const changed = (filter: "A" | "D", from: string, to: string) =>
  fieldsOf(git(["diff-tree", "-r", "-z", "--name-only", `--diff-filter=${filter}`, from, to]));

function gitWithPaths(args: string[], paths: string[], options: Parameters<typeof git>[1] = {}): void {
  const input = nulSeparated(paths);
  git(["--literal-pathspecs", ...args, "--pathspec-from-file=-", "--pathspec-file-nul"], {
    ...options,
    input,
  });
}

/** Whether the snapshot has put nothing at the path, nor a file in the place of a folder above. */
function isFree(path: string): boolean {
  for (let above = path; ; above = posix.dirname(above)) {
    const found = unlessThrown(() => lstatSync(Buffer.from(above, "latin1")));
    if (found || above === ".") return above !== path && Boolean(found?.isDirectory());
  }
}

/** A snapshot lacks the files that were ignored when it was taken, so its lacking one is no reason to delete that. */
function keepIgnored(commit: string): void {
  const deleted = changed("D", LATEST_SNAPSHOT, commit).filter(isFree);
  // `check-ignore` cannot be told to take paths literally, and would read a leading colon as magic.
  const input = nulSeparated(deleted.map((path) => `./${path}`));
  const ignored = fieldsOf(git(["check-ignore", "--no-index", "-z", "--stdin"], { input, mayFail: true }));
  if (ignored.length > 0)
    gitWithPaths(["restore", `--source=${LATEST_SNAPSHOT}`], ignored, { env: IN_OWN_INDEX });
}

/**
 * A project can track a file that it also ignores. Once a commit has deleted it, having it back on the disk is not
 * enough: git would pass it over, and the deletion would land.
 */
function trackAgain(commit: string): void {
  const added = new Set(changed("A", "HEAD", commit));
  const listIgnored = ["ls-files", "-z", "--cached", "--ignored", "--exclude-per-directory=.gitignore"];
  const paths = fieldsOf(git(listIgnored, { env: IN_OWN_INDEX })).filter((path) => added.has(path));
  if (paths.length === 0) return;
  gitWithPaths(["add", "-f"], paths);
  // During a merge this is refused, and the merge's own commit takes them.
  gitWithPaths(["commit", "-q", "--no-gpg-sign", "-m", "Restore tracked files that git ignores"], paths, {
    mayFail: true,
  });
}

/** Makes the files those of a snapshot. What they were becomes a snapshot first. */
export function restoreSnapshot({ commit, subject }: ArgsOf<"restoreSnapshot">): void {
  try {
    takeSnapshot(BEFORE_UNDO, commit);
    git(["read-tree", "-m", "-u", commit], { env: IN_OWN_INDEX });
    keepIgnored(commit);
    // Only such a snapshot can hold ignored files that were never tracked.
    if (git(["log", "-1", "--format=%s", commit]).trimEnd() !== BEFORE_UNDO) trackAgain(commit);
    takeSnapshot(subject);
  } finally {
    removeFile(INDEX);
  }
}
