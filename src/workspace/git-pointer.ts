import { realpathSync, renameSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { dateNow } from "../core/context.ts";
import { unlessThrown } from "../core/errors.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Session } from "../core/session.ts";
import { kindAt, readUntrusted, writeUntrusted } from "../core/untrusted.ts";
import { registrationOf } from "../git/layout.ts";

/** The user's git may have written the path in another way, such as from the worktree. */
function leadsToRegistration(session: Session): boolean {
  const [, path] = /^gitdir: (.+)\n?$/.exec(`${readUntrusted(session.worktree, ".git")}`) ?? [];
  if (!path) return false;
  // Node would fold a `..` before it followed the link in front of that, and git would not.
  const target = realpathSync.native(isAbsolute(path) ? path : `${session.worktree}/${path}`);
  return target === realpathSync.native(registrationOf(session));
}

/**
 * The worktree's `.git` tells the user's own git where its configuration is. A mount hides it from the sandbox, which
 * could have written it if that mount was lost.
 */
export function restoreGitPointer(session: Session, reporter: Reporter): void {
  if (unlessThrown(() => leadsToRegistration(session))) return;
  const pointer = join(session.worktree, ".git");
  const aside = kindAt(session.worktree, ".git") === "folder" && `${pointer}.moved-${dateNow()}`;
  if (aside) renameSync(pointer, aside);
  writeUntrusted(session.worktree, ".git", `gitdir: ${registrationOf(session)}\n`);
  const moved = aside ? `. The folder that was there is now ${aside}` : "";
  reporter.warn(`${pointer} no longer led to your repository, and has been put back${moved}`);
}
