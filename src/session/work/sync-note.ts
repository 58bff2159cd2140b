import { isOmhError } from "../../core/errors.ts";
import type { Session } from "../../core/session.ts";
import { readUntrusted, writeUntrusted } from "../../core/untrusted.ts";
import type { FileMerge } from "../../git/file-merge.ts";
import type { Sync } from "../../git/ledger.ts";
import { listed } from "../../git/raw.ts";
import { short } from "../../git/refs.ts";

/** images/guest/git-note prints it, and removes it. */
const NOTE = "omh-note";
const MOST_UNREAD_BYTES = 16_000;
const CONFLICTS = "These have conflicts, which you should resolve and commit first:\n";

/** What the agent has not been told yet, but for conflicts: those that still stand are listed again. */
function unread(session: Session): string {
  try {
    return readUntrusted(session.shadow, NOTE, MOST_UNREAD_BYTES)?.toString().split(CONFLICTS)[0] ?? "";
  } catch (error) {
    if (!isOmhError(error)) throw error;
    return "Earlier merges changed many of your files, so read any file again before you edit it.\n";
  }
}

export function tellAgent(
  session: Session,
  { name, to }: Omit<Sync, "marker">,
  { changes, conflicts }: FileMerge,
): void {
  const list = (files: { path: string }[]) =>
    `${listed(
      files.map(({ path }) => path),
      40,
    )}\n`;
  const merged = `The user merged ${name} (${short(to.commit)}) into your files. These changed, so read them again before you edit them:\n`;
  const toResolve = conflicts.length > 0 ? CONFLICTS + list(conflicts) : "";
  writeUntrusted(session.shadow, NOTE, unread(session) + merged + list(changes) + toResolve);
}
