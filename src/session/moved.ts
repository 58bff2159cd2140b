import { closeSync, constants, existsSync, openSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { context, isoNow } from "../core/context.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Repo, Session } from "../core/session.ts";
import { kindAt } from "../core/untrusted.ts";
import type { FoundRepo } from "../git/identify.ts";
import { hostViewOf, registrationOf } from "../git/layout.ts";
import { findRepo } from "../git/repo.ts";
import { registerCheckout, registeredCheckout, registerMove } from "../home/checkouts.ts";
import { sessionsOf } from "../home/sessions.ts";
import { forgetRemoved } from "../workspace/registration.ts";
import { linkHostView } from "../workspace/repositories.ts";

const { O_WRONLY, O_TRUNC, O_NOFOLLOW, O_NONBLOCK } = constants;

/** Git's own pointers to the checkout, which have to be paths. */
function repoint(session: Session): void {
  if (existsSync(hostViewOf(session).gitDir)) linkHostView(session);
  // In place: a running sandbox's mask is mounted on this file, and would fall off a new one.
  if (existsSync(session.worktree) && kindAt(session.worktree, ".git") === "file") {
    const pointer = openSync(join(session.worktree, ".git"), O_WRONLY | O_TRUNC | O_NOFOLLOW | O_NONBLOCK);
    writeFileSync(pointer, `gitdir: ${registrationOf(session)}\n`);
    closeSync(pointer);
  }
}

/** The registry comes last, so a killed omh's successor finishes. */
export function followMove({ movedFrom, ...repo }: FoundRepo, reporter: Reporter): Repo {
  for (const session of sessionsOf(repo)) repoint(session);
  forgetRemoved(repo);
  registerMove(repo, isoNow());
  reporter.notice(`this checkout has moved from ${movedFrom}, and its sessions have followed`);
  return repo;
}

/** The checkout that the current folder is in. If it has moved, its sessions follow, unless this is a dry run. */
export function openCheckout(reporter: Reporter, dryRun = false): Repo {
  const repo = findRepo(context().cwd);
  if (dryRun) return repo;
  if (repo.movedFrom) return followMove(repo, reporter);
  // Without its entry, nothing says whether it has moved.
  const unregistered = registeredCheckout(repo.key) ? [] : sessionsOf(repo);
  for (const session of unregistered) repoint(session);
  if (unregistered.length > 0) registerCheckout(repo);
  return repo;
}
