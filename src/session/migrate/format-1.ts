import { OmhError } from "../../core/errors.ts";
import type { Session } from "../../core/session.ts";
import type { Entry } from "../../git/changes.ts";
import type { AnyLedger } from "../../git/ledger.ts";

/**
 * A session of format 1. Its sandbox had a history of its own, which began at a seed commit, and in which each sync
 * was a marker commit with one parent. Filtered files were stored in the clear there, submodules as folders, and
 * what a sparse checkout hides not at all.
 */

/** A commit of the user's, and the tree that stood for it in the sandbox. */
interface Mirrored {
  commit: string;
  tree: string;
}

export interface OldSync {
  marker: string;
  name: string;
  from: Mirrored;
  to: Mirrored;
}

/** A file that a sync left in conflict. The marker has the session's own version of it. */
interface OldConflict {
  path: string;
  base: Entry;
  own: Entry;
  theirs: Entry;
}

export interface OldLedger extends AnyLedger {
  seed: Mirrored;
  tip: Mirrored;
  /** Which of the sandbox's commits landed as which. */
  landed: Record<string, string>;
  /** The sandbox's HEAD at the last whole landing, and then each marker and each commit that was selected since. */
  handovers: string[] | null;
  markers: string[];
  syncs?: OldSync[];
  /** The syncs that the branch did not have yet. */
  owed: OldSync[];
  conflicts?: OldConflict[];
  /** The paths that somebody else had changed on the branch. */
  foreign: unknown[];
  submodules: string[];
  /** What was to hold once the branch was at its tip. */
  intent?: Partial<OldLedger> & { tip: Mirrored };
}

/** An earlier release's container has no way to read filtered files as this one stores them. */
export class MustStop extends OmhError {
  constructor({ id }: Session) {
    super(
      "sandbox_in_use",
      `${id} is from an earlier omh and has filtered files, so it cannot be migrated while its sandbox runs`,
      {
        remedy: `Stop it, which keeps its work: omh ${id} down`,
      },
    );
  }
}
