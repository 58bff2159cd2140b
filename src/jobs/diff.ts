import { createWriteStream, renameSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { OmhError } from "../core/errors.ts";
import { removeFile } from "../core/files.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Session } from "../core/session.ts";
import { readConfig } from "../git/config.ts";
import { hostViewOf } from "../git/layout.ts";
import { requireRevision, short } from "../git/refs.ts";
import { git, startGit, usersRepo } from "../git/run.ts";
import { fetchTarget } from "../git/sync-target.ts";
import type { Job } from "./types.ts";

export const hasDiff = ({ pull, action }: Job): boolean => Boolean(pull) || action === "review";

/**
 * What a job's head is compared with. A pull request's base is the remote's, fetched now: the user's own copy may
 * be missing, may be stale, or may hold the very commits under review.
 */
export async function baseOf({ repo, pull }: Job, reporter: Reporter): Promise<string> {
  const base = pull?.base && `${(await readConfig(repo)).remote}/${pull.base}`;
  return fetchTarget(repo, base, !pull, reporter).then(
    ({ commit }) => commit,
    () => base ?? "trunk",
  );
}

/** Through the host view, where no attribute or driver can hide a change, and streamed, since a diff has no limit. */
export async function writePatch(session: Session, path: string, args: string[]): Promise<void> {
  const draft = `${path}.tmp`;
  const diff = ["diff-tree", "-r", "-p", "--no-ext-diff", "--no-textconv", ...args];
  const { child, done } = startGit(hostViewOf(session), diff, {
    input: "",
    env: { GIT_LITERAL_PATHSPECS: "0" },
  });
  try {
    await Promise.all([pipeline(child.stdout, createWriteStream(draft, { mode: 0o644 })), done]);
    renameSync(draft, path);
  } finally {
    removeFile(draft);
  }
}

/** What `head` adds since it left `against`, as a pull request shows it. */
export async function writeDiff(
  session: Session,
  path: string,
  head: string,
  against: string,
): Promise<void> {
  const { repo } = session;
  const base = await requireRevision(repo, against, await readConfig(repo));
  const fork = await git(usersRepo(repo), ["merge-base", base.commit, head], { allow: [1] });
  if (!fork) {
    throw new OmhError(
      "unrelated_history",
      `${short(head)} shares no history with ${against} in this clone`,
      {
        remedy: "If the clone is shallow: git fetch --unshallow",
      },
    );
  }
  await writePatch(session, path, ["-M", fork, head]);
}
