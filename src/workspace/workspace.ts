import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { makeDirectory } from "../core/files.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Session } from "../core/session.ts";
import { branchRef, hostViewOf } from "../git/layout.ts";
import { findLedger, NEW_LEDGER, requireLedger, writeLedger } from "../git/ledger.ts";
import { git, usersRepo } from "../git/run.ts";
import type { Start } from "../git/start.ts";
import { registerCheckout } from "../home/checkouts.ts";
import { discardTree } from "../home/trash.ts";
import { recordCargo } from "../secrets/carry.ts";
import { nothingCarried, writeCarried } from "../secrets/record.ts";
import { writeExcludes } from "./excludes.ts";
import type { WorkspaceSettings } from "./fill.ts";
import { packInBackground } from "./history/background.ts";
import { register, unregister } from "./registration.ts";

/** The least that must exist before the container can start. It starts no process. */
export async function registerWorkspace(session: Session, start: Start): Promise<void> {
  const { name, commit, tree, dirtyFrom, follows, config } = start;
  registerCheckout(session.repo);
  makeDirectory(dirname(session.sandboxRepo));
  mkdirSync(session.sandboxRepo);
  const ledger = {
    format: NEW_LEDGER.format,
    base: { name, commit, tree },
    follows,
    dirtyFrom,
    ignoreFiles: config.personalFiles("ignore"),
  };
  writeLedger(session, ledger, "soon");
  writeCarried(session, nothingCarried());
  await register(session);
}

/** For every launch: the exclude list, the carried files and the record that the scan reads. */
export async function refreshWorkspace(
  session: Session,
  settings: WorkspaceSettings,
  variables: Record<string, string>,
  reporter: Reporter,
  placed: readonly string[] = [],
): Promise<void> {
  const ledger = requireLedger(session);
  const cargo = { entries: settings.carry_in ?? [], variables, placed };
  const { carried, copy } = await recordCargo(session, ledger, cargo, reporter);
  // A running agent must never see a carried file that is not yet ignored.
  writeExcludes(session, ledger, carried);
  copy();
  await packInBackground(session);
}

/** Undoes a creation that failed. */
export async function discardWorkspace(session: Session): Promise<void> {
  const start = findLedger(session)?.base.commit;
  if (start)
    await git(usersRepo(session.repo), ["update-ref", "-d", branchRef(session), start], { allow: [1, 128] });
  unregister(session);
  for (const path of [session.worktree, session.sandboxRepo, session.ledger, hostViewOf(session).gitDir]) {
    await discardTree(path);
  }
}
