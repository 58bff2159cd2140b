import { lstatSync, lutimesSync, statSync } from "node:fs";
import { ignored } from "../core/debug.ts";
import type { Session } from "../core/session.ts";
import { hostViewOf } from "../git/layout.ts";
import { bytesOf } from "../git/raw.ts";
import { git, gitFields, PATIENCE_MS } from "../git/run.ts";

// Git reads again every file that was written in the same second as its index, since it may have changed unseen.
// After a checkout, that can be all of them.

/** More than a virtual machine's clock usually lags, so that no edit is given this time again. */
const BACKDATED_SECONDS = 5;
/** About 3,000 files. Fewer are read again in no time. */
const LARGE_INDEX_BYTES = 256 << 10;
const NEXT_SECOND_MS = 1050;

function refreshIndex(session: Session): Promise<string> {
  const place = { ...hostViewOf(session), workTree: session.worktree };
  return git(place, ["update-index", "-q", "--ignore-submodules", "--refresh"], { timeoutMs: PATIENCE_MS });
}

/** Spares a sandbox that reading, which takes minutes on a shared folder. No agent may have run in the worktree yet. */
export async function backdateFiles(session: Session): Promise<void> {
  const hostView = hostViewOf(session);
  const second = Math.floor(statSync(hostView.index).mtimeMs / 1000);
  const root = Buffer.from(`${session.worktree}/`);
  for (const name of await gitFields(hostView, ["ls-files", "-z"])) {
    const path = Buffer.concat([root, bytesOf(name)]);
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (stats && stats.mtimeMs >= second * 1000) lutimesSync(path, stats.atime, second - BACKDATED_SECONDS);
  }
  await refreshIndex(session);
}

/** Does the host's own reading while the agent starts, so that no later command waits for it. */
export function refreshIndexSoon(session: Session): void {
  if (statSync(hostViewOf(session).index).size < LARGE_INDEX_BYTES) return;
  setTimeout(() => refreshIndex(session).catch(ignored), NEXT_SECOND_MS).unref();
}
