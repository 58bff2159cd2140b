import { relative, resolve } from "node:path";
import { OmhError } from "../core/errors.ts";
import type { Flush } from "../core/flush.ts";
import type { Checkout, Session } from "../core/session.ts";
import { jsonStore } from "../core/store.ts";
import type { Revision } from "./refs.ts";

/** What a ledger of any format holds. */
export interface AnyLedger {
  format: number;
  /** What the session started from, or was last synced with. */
  base: Revision;
  /** What `sync` merges: `trunk`, or a ref's full name. A session from a commit or a pull request has none. */
  follows?: string | undefined;
  /** Whether the branch ever had commits of its own. */
  hasLanded?: boolean;
  pushed?: { remote: string; name: string; commit: string };
  dirtyFrom?: Checkout;
  /** The user's own ignore files. */
  ignoreFiles: string[];
  /** The husky helper folder that omh copied in, which never lands. */
  hookHelpers?: string;
  /** The checkout's sparse patterns when the session began. */
  sparse?: string;
}

/** What omh knows of a session's commits that git does not. The sandbox cannot reach it. */
export interface Ledger extends AnyLedger {
  format: 2;
  /** Absent until the workspace is complete. */
  isFilled?: true;
  /** The commit that it started from, and each that it was synced with. What these reach is not its work. */
  bases: string[];
  /** Where trunk and the followed branch have been. They keep their commits when the session's branch drops them. */
  upstream: string[];
  /** The branch as omh last left it. */
  tip: string;
  /** The commits that have landed from the sandbox. Only these are the session's to replace. */
  own: string[];
  /** The tips of what others had put on the branch, or on its remote, when that was merged into the sandbox. */
  foreign: string[];
  /** The sandbox's branch that landed last. */
  landedFrom?: string | undefined;
  /** The sandbox's earlier heads, for which omh has made other commits. */
  superseded: string[];
  /** The commits that `sync --rebase` replayed. */
  rebased: string[];
  /** The numbers that commits had in `s log` before a selection put them in another order. */
  numbers: Record<string, number>;
  /** For `sync --abort`: the commit in which the last sync saved uncommitted files, and the submodules until then. */
  beforeSync?: { checkpoint: string | undefined; submodules: Record<string, string> } | undefined;
  /** For each submodule's raw path, the tree of the files that omh put there. */
  submodules: Record<string, string>;
}

export const NEW_LEDGER = {
  format: 2,
  own: [],
  foreign: [],
  superseded: [],
  rebased: [],
  numbers: {},
  submodules: {},
} satisfies Partial<Ledger>;

/** Format 1 has `repo`, and whole paths. */
const ledgers = jsonStore<AnyLedger & { repo?: { root: string } }>(NEW_LEDGER.format, "now");

/** A ledger with each of its paths replaced. */
function withPaths<T extends AnyLedger>(ledger: T, replace: (path: string) => string): T {
  const { ignoreFiles, dirtyFrom } = ledger;
  return {
    ...ledger,
    ignoreFiles: ignoreFiles.map(replace),
    ...(dirtyFrom && {
      dirtyFrom: { workTree: replace(dirtyFrom.workTree), gitDir: replace(dirtyFrom.gitDir) },
    }),
  };
}

/** A path in the checkout is stored relative to that, since it can move. */
const relativeTo = (root: string) => (path: string) =>
  `${path}/`.startsWith(`${root}/`) ? relative(root, path) : path;

export function findLedger(session: Session): AnyLedger | undefined {
  const stored = ledgers.readWithFormat(session.ledger);
  if (!stored) return undefined;
  const { repo: writtenAt, ...ledger } = stored;
  const { root } = session.repo;
  return withPaths(ledger, (path) => resolve(root, relativeTo(writtenAt?.root ?? root)(path)));
}

export function writeLedger<T extends AnyLedger>(session: Session, ledger: T, flush?: Flush): void {
  ledgers.write(session.ledger, withPaths(ledger, relativeTo(session.repo.root)), flush);
}

export function requireLedger(session: Session): AnyLedger {
  const ledger = findLedger(session);
  if (ledger) return ledger;
  throw new OmhError(
    "store_damaged",
    `${session.ledger} is gone, so omh cannot tell what ${session.id} started from`,
    {
      remedy: `Copy what you need from ${session.worktree}, then: omh ${session.id} rm`,
    },
  );
}

export const isCurrent = (ledger: AnyLedger): ledger is Ledger => ledger.format === NEW_LEDGER.format;

/** Format 1 had a seed commit from then on. */
export const isFilled = (ledger: AnyLedger): boolean => "isFilled" in ledger || "seed" in ledger;

/** For a session that has been migrated, if it had to be. */
export function readLedger(session: Session): Ledger {
  const ledger = requireLedger(session);
  if (isCurrent(ledger) && ledger.isFilled) return ledger;
  throw new OmhError("session_unfinished", `${session.id} is not fully made yet`, {
    remedy: `Let its launch finish, or launch it again: omh ${session.id} shell`,
  });
}

/** Whether the branch, which is at `branch` now, has ever had commits of its own. */
export const hasLanded = (ledger: Ledger, branch: string): boolean =>
  Boolean(ledger.hasLanded) || branch !== ledger.tip;

export const union = (...lists: (readonly string[])[]): string[] => [...new Set(lists.flat())];
