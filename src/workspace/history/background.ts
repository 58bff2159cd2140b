import { statSync, utimes } from "node:fs";
import { readText, removeFile, writeAtomic } from "../../core/files.ts";
import { shipped } from "../../core/paths.ts";
import type { Session } from "../../core/session.ts";
import { historyOf } from "../../git/layout.ts";
import { startInBackground } from "../../home/background.ts";
import { omhHome } from "../../home/layout.ts";
import { findGiven, pendingMarker } from "./given.ts";

/** A long history is packed by another process, while a git on the sandbox's PATH has its readers wait. */

const HEARTBEAT_MS = 2000;
/** images/guest/history-git stops waiting after as long. */
const SILENCE_MS = 20_000;

/** Starts that process, unless the history is whole or one is at work on it. */
export async function packInBackground(session: Session): Promise<void> {
  if (!findGiven(session)?.pending) return;
  const touchedAt = statSync(pendingMarker(session), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (Date.now() - touchedAt < SILENCE_MS) return;
  writeAtomic(pendingMarker(session), "");
  writeAtomic(historyOf(session, "bin/git"), readText(shipped("images/guest/history-git")) ?? "", 0o755);
  await startInBackground([JSON.stringify(session)], omhHome(), false, "pack-history.cjs");
}

export async function packHistory(session: Session): Promise<void> {
  const [{ withScratch }, { completeHistory }] = await Promise.all([
    import("../../git/scratch.ts"),
    import("./share.ts"),
  ]);
  const touch = () => utimes(pendingMarker(session), new Date(), new Date(), () => {});
  const heartbeat = setInterval(touch, HEARTBEAT_MS);
  try {
    if (findGiven(session)) await withScratch(session, completeHistory);
  } finally {
    clearInterval(heartbeat);
    removeFile(pendingMarker(session));
  }
}
