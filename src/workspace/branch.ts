import { existsSync } from "node:fs";
import { join } from "node:path";
import { OmhError } from "../core/errors.ts";
import { readText } from "../core/files.ts";
import type { Session } from "../core/session.ts";
import { shellQuote } from "../core/text.ts";
import { branchRef, copyIndex, editIndex, hostViewOf, registrationOf } from "../git/layout.ts";
import { short } from "../git/refs.ts";
import { FLUSHED, git, lines, usersRepo } from "../git/run.ts";
import type { Scratch } from "../git/scratch.ts";
import { registeredPlace } from "./registration.ts";
import { isAimedAt } from "./snapshot.ts";
import { hideSparse } from "./sparse.ts";

export async function branchCommit(session: Session): Promise<string | undefined> {
  const args = ["rev-parse", "-q", "--verify", branchRef(session)];
  return (await git(usersRepo(session.repo), args, { allow: [1] })) || undefined;
}

export async function isOnItsBranch(session: Session): Promise<boolean> {
  const head = readText(join(registrationOf(session), "HEAD"))?.trim();
  if (head !== "ref: refs/heads/.invalid") return head === undefined || head === `ref: ${branchRef(session)}`;
  return (
    (await git(registeredPlace(session), ["symbolic-ref", "-q", "HEAD"], { allow: [1] })) ===
    branchRef(session)
  );
}

export async function requireOnItsBranch(session: Session): Promise<void> {
  if (await isOnItsBranch(session)) return;
  // A checkout in the worktree would run hooks that the agent can edit. This command touches no file there.
  const back = `git --git-dir ${shellQuote(registrationOf(session))} symbolic-ref HEAD ${branchRef(session)}`;
  throw new OmhError(
    "branch_changed",
    `the worktree of ${session.id} has left its branch ${session.branch}`,
    {
      remedy: `Put it back: ${back}\nIts files stay as they are, so look at them: omh ${session.id} diff`,
    },
  );
}

export function branchIsGone(session: Session, tip: string): OmhError {
  return new OmhError("branch_changed", `the branch ${session.branch} is gone`, {
    remedy: `Make it again where omh left it: git update-ref ${branchRef(session)} ${tip}`,
  });
}

export function branchMoved(session: Session, evidence?: string): OmhError {
  return new OmhError("busy", `${session.branch} moved, or was locked, while omh was working`, {
    evidence,
    remedy: "Nothing has landed. Run the command again.",
  });
}

/** Brings the index that the user's own git sees for the worktree up to `commit`. It reads no file there. */
export async function updateRegisteredIndex(
  scratch: Scratch,
  sparse: string | undefined,
  commit: string,
  tree?: string,
): Promise<void> {
  const registration = registrationOf(scratch.session);
  if (!existsSync(registration)) return;
  const place = { ...hostViewOf(scratch.session), index: join(registration, "index") };
  if (tree && isAimedAt(scratch.session, tree) && !existsSync(`${place.index}.lock`))
    return copyIndex(hostViewOf(scratch.session).index, place.index);
  await editIndex(place.index, async () => {
    await git(place, ["read-tree", "-i", "--reset", commit]);
    await hideSparse(scratch, place, sparse, commit);
  });
}

/** Where a tip that the branch no longer reaches is kept. It outlasts the session. */
export const replacedRef = ({ id }: Session, tip: string): string => `refs/omh/replaced/${id}-${short(tip)}`;

/** Moves the branch if nobody else has. With `keepsOld`, where it was gets a ref in the same step. */
export async function moveBranch(
  session: Session,
  from: string,
  to: string,
  keepsOld: boolean,
): Promise<void> {
  const updates = [
    ...(keepsOld ? [`update ${replacedRef(session, from)} ${from}`] : []),
    `update ${branchRef(session)} ${to} ${from}`,
  ];
  const args = ["update-ref", "-m", `omh: from ${short(from)}`, "--stdin"];
  await git(usersRepo(session.repo), args, { input: lines(updates), config: FLUSHED }).catch((error) => {
    throw branchMoved(session, error.evidence);
  });
}
