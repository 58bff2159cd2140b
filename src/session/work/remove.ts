import { existsSync } from "node:fs";
import { isOmhError, messageOf, OmhError } from "../../core/errors.ts";
import { type Reporter, silentReporter } from "../../core/reporter.ts";
import type { Session } from "../../core/session.ts";
import { plural, printableLine } from "../../core/text.ts";
import { discardTree } from "../../core/trash.ts";
import { branchCommit, isOnItsBranch } from "../../git/branch.ts";
import { readAsides, readHistory } from "../../git/history.ts";
import { branchRef, lensOf } from "../../git/layout.ts";
import { findLedger } from "../../git/ledger.ts";
import { isOnTrunk } from "../../git/on-trunk.ts";
import { isAncestor, short } from "../../git/refs.ts";
import { unregister } from "../../git/registration.ts";
import { git, usersRepo } from "../../git/run.ts";
import { withScratch } from "../../git/scratch.ts";
import { editedCopies } from "../../git/secrets/carry.ts";
import { omhPaths } from "../../git/secrets/secrets.ts";
import { readHead } from "../../git/shadow.ts";
import { editsAgainst } from "../../git/snapshot.ts";
import { readSurroundings } from "../../git/work-state.ts";
import { removeSandbox } from "../lifecycle.ts";
import { readRecord } from "../records.ts";
import { busyHarness } from "./capture.ts";
import { reading, type WorkContext, withWorkLock } from "./context.ts";

export interface Removed {
  id: string;
  branch: string;
  /** Why the branch stays, if it does. */
  branchKept: string | undefined;
  /** The work that went with the session. */
  discarded: string[];
  /** Why the container and its volumes may still be there. */
  stayed: string | undefined;
}

const some = (names: string[]) => `${names.slice(0, 3).join(", ")}${names.length > 3 ? ", ..." : ""}`;

async function workHeld(
  { session, scratch, ledger, secrets }: WorkContext,
  discardFiles: boolean,
): Promise<string[]> {
  const head = readHead(session).commit;
  const view = scratch.view();
  const { pending, tree } = await readHistory(view, ledger, head);
  const asides = await readAsides(session, view, ledger, head);
  const hasFiles = !discardFiles && existsSync(session.worktree);
  const edits = hasFiles && (await editsAgainst(scratch, view, pending.length > 0 ? tree : ledger.tip.tree));
  const { isOmhs } = omhPaths(secrets.carried);
  const files = edits
    ? [...edits.paths, ...edits.nested].filter((path) => !isOmhs(path)).map(secrets.show)
    : [];
  const carried = hasFiles ? editedCopies(session).map(secrets.redact) : [];
  const elsewhere = asides.map(({ name }) =>
    /^\w{40,}$/.test(name) ? short(name) : secrets.redact(name.replace(/^refs\/\w+\//, "")),
  );
  const away = readRecord(session)?.away;
  return [
    away !== undefined &&
      `the work of ${away}, which is still in its pod (omh job cancel ${away} fetches it)`,
    pending.length > 0 && `${plural(pending.length, "commit")} not yet kept`,
    elsewhere.length > 0 && `commits or stashes off its branch: ${some(elsewhere)}`,
    files.length > 0 && `${plural(files.length, "uncommitted file")}: ${some(files)}`,
    carried.length > 0 && `edits to carried files: ${some(carried)}`,
    !(await isOnItsBranch(session)) && `a worktree that has left ${session.branch}`,
  ].filter((loss) => loss !== false);
}

/** What only this session holds, in words. Whatever cannot be read counts as work. */
export async function lossesOf(session: Session, { discardFiles = false } = {}): Promise<string[]> {
  try {
    const ledger = findLedger(session);
    // No agent has run in a workspace that was never finished.
    if (ledger && !ledger.seed) return [];
    return (await reading(session, (context) => workHeld(context, discardFiles))).map(printableLine);
  } catch (error) {
    if (!isOmhError(error)) throw error;
    return [`work that omh cannot read (${error.message})`];
  }
}

async function whyKeep(session: Session, tip: string): Promise<string | undefined> {
  const { repo } = session;
  const worktrees = await git(usersRepo(repo), ["worktree", "list", "--porcelain"]);
  const checkouts = worktrees.split("\n").filter((line) => line === `branch ${branchRef(session)}`).length;
  if (checkouts > Number(await isOnItsBranch(session))) return "it is checked out elsewhere";
  const { trunk } = await readSurroundings(repo);
  const base = findLedger(session)?.base.commit;
  for (const holder of [base, trunk]) if (holder && (await isAncestor(repo, tip, holder))) return undefined;
  const canCompare = trunk && existsSync(lensOf(session).objects);
  if (canCompare && (await withScratch(session, (scratch) => isOnTrunk(scratch.store(), tip, trunk))))
    return undefined;
  return "it has commits that trunk lacks";
}

async function requireConsent(session: Session, losses: string[], reporter: Reporter): Promise<void> {
  const { id } = session;
  const answer = await reporter.confirm(
    `Only ${id} has:\n${losses.map((loss) => `  ${loss}\n`).join("")}Discard this?`,
  );
  if (answer) return;
  throw new OmhError(answer === false ? `${id} stays` : `${id} holds work that exists nowhere else`, {
    evidence: answer === false ? undefined : losses.join("\n"),
    remedy: `Keep it: omh ${id} commit --keep\nOr discard it: omh ${id} rm --yes`,
  });
}

export interface RemoveOptions {
  yes?: boolean;
  dryRun?: boolean;
  /** Uncommitted files need no yes. Commits still do. */
  discardFiles?: boolean;
  keepBranch?: boolean;
}

/** Removes a session. Work that only it holds needs a yes, and its branch goes only if that loses nothing. */
export function removeSession(
  session: Session,
  { yes = false, dryRun = false, discardFiles, keepBranch }: RemoveOptions,
  reporter: Reporter,
): Promise<Removed> {
  return withWorkLock(session, async () => {
    const { id, branch, repo } = session;
    const busy = await busyHarness(session).catch(() => undefined);
    const discarded = [
      ...(await lossesOf(session, { discardFiles })),
      ...(busy ? [`${busy} in the middle of a turn`] : []),
    ];
    if (discarded.length > 0 && !yes)
      await requireConsent(session, discarded, dryRun ? silentReporter : reporter);
    const tip = await branchCommit(session);
    const branchKept =
      tip &&
      (keepBranch
        ? "it was to be kept"
        : await whyKeep(session, tip).catch(
            (error) => `omh cannot tell what it holds (${messageOf(error)})`,
          ));
    const removed = { id, branch, branchKept, discarded, stayed: undefined };
    if (dryRun) return removed;

    const { stayed } = await removeSandbox(session, async () => {
      const failure = await discardTree(session.worktree).then(() => "", messageOf);
      if (existsSync(session.worktree)) {
        throw new OmhError(`${session.worktree} could not be removed`, {
          evidence: failure,
          remedy: `Remove it yourself, then: omh ${id} rm --yes`,
        });
      }
      unregister(session);
      if (tip && !branchKept) await git(usersRepo(repo), ["update-ref", "-d", branchRef(session), tip]);
      for (const path of [session.shadow, session.ledger]) await discardTree(path);
    });
    return { ...removed, stayed };
  });
}
