import { existsSync } from "node:fs";
import { messageOf, OmhError } from "../core/errors.ts";
import { killPoint } from "../core/kill-point.ts";
import { type Reporter, silentReporter } from "../core/reporter.ts";
import type { Session } from "../core/session.ts";
import { reasonOf } from "../engine/errors.ts";
import { branchRef, hostViewOf } from "../git/layout.ts";
import { findLedger, isCurrent } from "../git/ledger.ts";
import { isOnTrunk } from "../git/on-trunk.ts";
import { git, gitLines, lines, usersRepo } from "../git/run.ts";
import { withScratch } from "../git/scratch.ts";
import { discardTree } from "../home/trash.ts";
import { removeSandbox } from "../session/lifecycle.ts";
import { withWorkLock } from "../session/locks.ts";
import { needsUpdate } from "../session/migrate/current.ts";
import { branchCommit, isOnItsBranch } from "../workspace/branch.ts";
import { branchNames } from "../workspace/history/names.ts";
import { unregister } from "../workspace/registration.ts";
import { findLosses } from "./losses.ts";
import { readSurroundings } from "./state.ts";
import { busyHarness } from "./turn.ts";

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

/** Why the branch stays, or the refs that have its work, each with the commit that proves it. */
type Proof = { kept: string } | { holders: string[] };

async function proveSpare(session: Session, tip: string): Promise<Proof> {
  const { repo } = session;
  const users = usersRepo(repo);
  const worktrees = await git(users, ["worktree", "list", "--porcelain"]);
  const checkouts = worktrees.split("\n").filter((line) => line === `branch ${branchRef(session)}`).length;
  if (checkouts > Number(await isOnItsBranch(session))) return { kept: "it is checked out elsewhere" };

  const ledger = findLedger(session);
  const { config, refs } = await readSurroundings(repo);
  const names = Object.keys(branchNames(refs, config, [ledger?.follows])).filter(
    (name) => name !== branchRef(session),
  );
  const starts =
    ledger && isCurrent(ledger) && ledger.isFilled ? [...ledger.bases, ledger.tip] : [ledger?.base.commit];
  const isUntouched = !ledger?.hasLanded && starts.includes(tip);
  // A branch with no commit of its own is spare if any ref has it. One with work must have been merged.
  const candidates = isUntouched ? ["refs/heads", "refs/remotes", "refs/tags"] : names;
  const format = "--format=%(if)%(symref)%(then)%(else)%(refname) %(objectname)%(end)";
  const holding =
    candidates.length > 0
      ? await gitLines(users, ["for-each-ref", format, "--contains", tip, ...candidates])
      : [];
  const holder = holding.find((line) => !line.startsWith(`${branchRef(session)} `));
  if (holder) return { holders: [holder] };

  for (const name of existsSync(hostViewOf(session).objects) ? names : []) {
    const { commit, target } = refs.get(name) ?? {};
    if (
      commit &&
      !target &&
      (await withScratch(session, (scratch) => isOnTrunk(scratch.store(), tip, commit)))
    )
      return { holders: [`${name} ${commit}`] };
  }
  return { kept: isUntouched ? "no other branch or tag has its commits" : "it has commits that trunk lacks" };
}

/** In one step with a check that the holder has not moved. Returns why the branch stays after all, if it does. */
function deleteBranch(session: Session, tip: string, holders: string[]): Promise<string | undefined> {
  const input = lines([
    ...holders.map((holder) => `verify ${holder}`),
    `delete ${branchRef(session)} ${tip}`,
  ]);
  return git(usersRepo(session.repo), ["update-ref", "--stdin"], { input, env: { LC_ALL: "C" } }).then(
    () => undefined,
    (error) => {
      if (!/ but expected |unable to resolve/.test(error.evidence ?? "")) throw error;
      return "it, or the branch that has its work, moved while omh was looking";
    },
  );
}

async function requireConsent(
  session: Session,
  losses: string[],
  question: string,
  reporter: Reporter,
): Promise<void> {
  const { id } = session;
  const answer = await reporter.confirm(
    `${question}:\n${losses.map((loss) => `  ${loss}\n`).join("")}Discard this?`,
  );
  if (answer) return;
  throw new OmhError(
    answer === false ? "needs_consent" : "would_lose_work",
    answer === false ? `${id} stays` : `${id} holds work that exists nowhere else`,
    {
      evidence: answer === false ? undefined : losses.join("\n"),
      remedy: `See it: omh ${id} log\nOr discard it: omh ${id} rm --yes`,
    },
  );
}

function turnInProgress(session: Session): Promise<string[]> {
  return busyHarness(session).then(
    (harness) => (harness ? [`${harness} in the middle of a turn`] : []),
    (error) => [`a turn that may be running, since the sandbox could not be asked (${reasonOf(error)})`],
  );
}

export interface RemoveOptions {
  yes?: boolean;
  /** The fingerprint of the losses that a front end has shown, and that the user has agreed to. */
  agreed?: string | undefined;
  dryRun?: boolean;
  keepBranch?: boolean;
  /** For a review's seat, whose branch only names the commit under review. */
  dropBranch?: boolean;
}

/** Removes a session. Work that only it holds needs a yes, and its branch goes only if that loses nothing. */
export function removeSession(
  session: Session,
  options: RemoveOptions,
  reporter: Reporter,
): Promise<Removed> {
  const { yes = false, agreed, dryRun = false, keepBranch, dropBranch } = options;
  const { id, branch } = session;
  const prove = async (tip: string): Promise<Proof> => {
    if (keepBranch) return { kept: "it was to be kept" };
    if (dropBranch && tip === findLedger(session)?.base.commit) return { holders: [] };
    return proveSpare(session, tip).catch((error) => ({
      kept: `omh cannot tell what it holds (${messageOf(error)})`,
    }));
  };
  let branchKept: string | undefined;
  const removeWork = async () => {
    killPoint("container-removed");
    const tip = await branchCommit(session);
    const proof = tip ? await prove(tip) : undefined;
    const failure = await discardTree(session.worktree).then(() => "", messageOf);
    if (existsSync(session.worktree)) {
      throw new OmhError("file_error", `${session.worktree} could not be removed`, {
        evidence: failure,
        remedy: `Remove it yourself, then: omh ${id} rm --yes`,
      });
    }
    unregister(session);
    killPoint("worktree-removed");
    if (tip && proof)
      branchKept = "kept" in proof ? proof.kept : await deleteBranch(session, tip, proof.holders);
    killPoint("branch-deleted");
    for (const path of [session.sandboxRepo, session.ledger]) await discardTree(path);
  };

  return withWorkLock(session, async () => {
    let [turn, losses] = [await turnInProgress(session), await findLosses(session)];
    for (let question = `Only ${id} has`; ; question = `${id} has done more meanwhile. Only it has`) {
      const words = [...losses.words, ...turn];
      if (words.length > 0 && !yes && agreed !== losses.fingerprint)
        await requireConsent(session, words, question, dryRun ? silentReporter : reporter);
      if (dryRun) {
        const tip = await branchCommit(session);
        const proof = tip ? await prove(tip) : undefined;
        return {
          id,
          branch,
          branchKept: proof && "kept" in proof ? proof.kept : undefined,
          discarded: words,
          stayed: undefined,
        };
      }
      // An answer covers what was shown. The last look is taken when nothing in the sandbox can write any more.
      const isCovered = async () => {
        const shown = losses;
        // One that could not be brought up to date would wait for the lock that is held here.
        if (!needsUpdate(session)) losses = await findLosses(session);
        return yes || [shown.fingerprint, ""].includes(losses.fingerprint);
      };
      const removal = await removeSandbox(session, isCovered, removeWork);
      if (removal)
        return { id, branch, branchKept, discarded: [...losses.words, ...turn], stayed: removal.stayed };
      turn = await turnInProgress(session);
    }
  });
}
