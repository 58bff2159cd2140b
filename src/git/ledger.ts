import { OmhError } from "../core/errors.ts";
import type { Repo, Session } from "../core/session.ts";
import { jsonStore } from "../core/store.ts";
import type { Entry } from "./changes.ts";
import type { Checkout } from "./dirty.ts";

/** A commit of the user's, and its tree as a sandbox sees it (see plain.ts). */
export interface Mirrored {
  commit: string;
  tree: string;
}

/** One merge of trunk into a session's files. */
export interface Sync {
  /** The sandbox's commit that has it: at first, the `base moved to` commit. */
  marker: string;
  name: string;
  /** The merge base. */
  from: Mirrored;
  to: Mirrored;
}

/** A file that a sync wrote with conflict markers, and the three versions that it made that from. */
export interface MarkedFile {
  /** Raw. */
  path: string;
  base: Entry;
  own: Entry;
  theirs: Entry;
  written: Entry;
}

/** What omh knows about a session's history. The sandbox cannot reach it. */
export interface Ledger {
  repo: Repo;
  /** What the session forked from, or was last synced with. */
  base: Mirrored & { name: string };
  /** The branch as omh last left it. */
  tip: Mirrored;
  /** The sandbox's first commit. It is absent until the workspace is complete. */
  seed?: Mirrored;
  dirtyFrom?: Checkout;
  /** Which sandbox commit landed as which. */
  landed: Record<string, string>;
  /** Commits that the sandbox's HEAD must still reach. Null after a `commit -m` that could not read it. */
  handovers: string[] | null;
  /** Raw paths that `commit -m` took before the agent had committed them. */
  squashed: string[];
  /** Whether the branch ever had commits of its own. */
  hasLanded?: boolean;
  /** The sandbox's `base moved to` commits. */
  markers: string[];
  syncs?: Sync[];
  /** The syncs whose merge the branch does not hold yet. */
  owed: Sync[];
  /** What the last sync left in conflict. The agent may have resolved any of it since. */
  conflicts?: MarkedFile[];
  /** Raw paths that somebody else changed on the branch, each with the entry that the session has there. */
  foreign: [path: string, entry: string | null][];
  /** Raw paths of the submodules, whose files the sandbox has as ordinary ones. */
  submodules: string[];
  /** The user's own ignore files. */
  ignoreFiles: string[];
  /** The husky helper folder that omh copied in, which never lands. */
  hookHelpers?: string;
  /** Whether the sandbox's files differ from the stored ones at all. */
  isProjected?: boolean;
  /** The checkout's sparse patterns when the session began. */
  sparse?: string;
  pushed?: { remote: string; name: string; commit: string };
  /** What holds once the branch is at `intent.tip`. It is written first, so a crash lands nothing twice. */
  intent?: Partial<Ledger> & { tip: Mirrored };
}

export type FilledLedger = Ledger & { seed: Mirrored };

const ledgers = jsonStore<Ledger>(1);

export const findLedger = (session: Session): Ledger | undefined => ledgers.read(session.ledger);
export const writeLedger = (session: Session, ledger: Ledger): void => ledgers.write(session.ledger, ledger);

export function requireLedger(session: Session): Ledger {
  const ledger = findLedger(session);
  if (ledger) return ledger;
  throw new OmhError(`${session.ledger} is gone, so omh cannot tell what ${session.id} started from`, {
    remedy: `Copy what you need from ${session.worktree}, then: omh ${session.id} rm`,
  });
}

export function readLedger(session: Session): FilledLedger {
  const { seed, ...ledger } = requireLedger(session);
  if (seed) return { ...ledger, seed };
  throw new OmhError(`${session.id} is not fully made yet`, {
    remedy: `Let its launch finish, or launch it again: omh ${session.id} shell`,
  });
}
