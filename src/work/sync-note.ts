import { isOmhError } from "../core/errors.ts";
import type { Session } from "../core/session.ts";
import { readUntrusted, writeUntrusted } from "../core/untrusted.ts";
import { type Change, pathsOf } from "../git/changes.ts";
import { listed } from "../git/raw.ts";

/** images/guest/git-note prints it, and removes it. */
const NOTE = "omh-note";
const MOST_UNREAD_BYTES = 16_000;
const MOST_LISTED = 40;
const CONFLICTS = "These have conflicts.";

/** What the agent has not been told yet, but for conflicts, which are over if omh is writing again. */
function unread(session: Session): string {
  try {
    return readUntrusted(session.sandboxRepo, NOTE, MOST_UNREAD_BYTES)?.toString().split(CONFLICTS)[0] ?? "";
  } catch (error) {
    if (!isOmhError(error)) throw error;
    return "Earlier merges changed many of your files, so read any file again before you edit it.\n";
  }
}

/** `what` follows "The user". `finish` is the command that ends a merge or a rebase which has stopped. */
export function tellAgent(
  session: Session,
  what: string,
  changes: Change[],
  stop?: { conflicts: string[]; finish: string },
): void {
  const changed =
    changes.length > 0
      ? ` These changed, so read them again before you edit them:\n${listed(pathsOf(changes), MOST_LISTED)}`
      : "";
  const toResolve = stop
    ? `${CONFLICTS} Resolve them first, \`git add\` them, and run \`${stop.finish}\`:\n${listed(stop.conflicts, MOST_LISTED)}\n`
    : "";
  writeUntrusted(session.sandboxRepo, NOTE, `${unread(session)}The user ${what}.${changed}\n${toResolve}`);
}
