import { closeSync, constants, existsSync, openSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { context } from "../core/context.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Repo, Session } from "../core/session.ts";
import { kindAt } from "../core/untrusted.ts";
import { hostViewOf, registrationOf } from "../git/layout.ts";
import { findLedger, writeLedger } from "../git/ledger.ts";
import { type FoundRepo, pinCheckout } from "../git/moved.ts";
import { findRepo } from "../git/repo.ts";
import { sessionsOf } from "../home/sessions.ts";
import { forgetRemoved } from "../workspace/registration.ts";
import { linkHostView } from "../workspace/repositories.ts";
import { rememberCheckout } from "./checkout-records.ts";
import { readRecord, updateRecord } from "./records.ts";

const { O_WRONLY, O_TRUNC, O_NOFOLLOW, O_NONBLOCK } = constants;

function repoint(session: Session, before: Repo): void {
  const { root } = session.repo;
  if (existsSync(hostViewOf(session).gitDir)) linkHostView(session);
  // In place: a running sandbox's mask is mounted on this file, and would fall off a new one.
  if (existsSync(session.worktree) && kindAt(session.worktree, ".git") === "file") {
    const pointer = openSync(join(session.worktree, ".git"), O_WRONLY | O_TRUNC | O_NOFOLLOW | O_NONBLOCK);
    writeFileSync(pointer, `gitdir: ${registrationOf(session)}\n`);
    closeSync(pointer);
  }
  const ledger = findLedger(session);
  const follow = (path: string) =>
    path.startsWith(`${before.root}/`) ? root + path.slice(before.root.length) : path;
  if (ledger)
    writeLedger(session, { ...ledger, repo: session.repo, ignoreFiles: ledger.ignoreFiles.map(follow) });
}

/** Points a moved checkout's sessions at its new place. The pin comes last, so a killed omh's successor finishes. */
function followMove({ movedFrom, ...repo }: FoundRepo, reporter: Reporter): Repo {
  for (const session of sessionsOf(repo)) {
    const before = readRecord(session)?.repo;
    if (before) repoint(session, before);
    updateRecord(session, { repo });
  }
  forgetRemoved(repo);
  rememberCheckout(repo);
  pinCheckout(repo);
  reporter.notice(`this checkout has moved from ${movedFrom}, and its sessions have followed`);
  return repo;
}

/** The checkout that the current folder is in. If it has moved, its sessions follow, unless this is a dry run. */
export function openCheckout(reporter: Reporter, dryRun = false): Repo {
  const repo = findRepo(context().cwd);
  return repo.movedFrom && !dryRun ? followMove(repo, reporter) : repo;
}
