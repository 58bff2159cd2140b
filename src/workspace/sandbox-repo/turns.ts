import type { Session } from "../../core/session.ts";
import { type Commit, readCommits } from "../../git/commits.ts";
import type { Identity } from "../../git/identity.ts";
import type { GitLocation } from "../../git/run.ts";
import type { ObjectStore } from "../../git/scratch.ts";
import { readSandboxRef, START_REF, TURN_REF } from "./refs.ts";
import type { Write } from "./update.ts";

export interface Turn extends Commit {
  /** How many snapshots came after it: it is shown as `~back`. */
  back: number;
  /** The commit that the sandbox was on. */
  base: string | undefined;
}

/** The snapshots that images/guest/git-turn took, the newest first. */
export async function readTurns(session: Session, view: GitLocation): Promise<Turn[]> {
  const [last, start] = [TURN_REF, START_REF].map((ref) => readSandboxRef(session, ref));
  if (!last || !start) return [];
  const commits = await readCommits(view, ["--first-parent", last, `^${start}`]);
  return commits
    .reverse()
    .map((commit, back) => ({ ...commit, back, base: /^Base: (\w+)$/m.exec(commit.message)?.[1] }));
}

/** Writes that add a snapshot of `tree`, as images/guest/git-turn would with the sandbox on `head`. */
export function savingSnapshot(
  session: Session,
  store: ObjectStore,
  identity: Identity,
  tree: string,
  head: string,
  subject: string,
): Write[] {
  const last = readSandboxRef(session, TURN_REF) ?? readSandboxRef(session, START_REF);
  if (!last) return [];
  return [
    [
      TURN_REF,
      `${identity.draft(store, { tree, parents: [last], message: `${subject}\n\nBase: ${head}` })}\n`,
    ],
  ];
}
