import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { OmhError } from "../../core/errors.ts";
import { listNames, removeFile, writeAtomic } from "../../core/files.ts";
import type { Session } from "../../core/session.ts";
import { jsonStore } from "../../core/store.ts";
import { kindAt, placeUntrusted, writeUntrusted } from "../../core/untrusted.ts";
import { historyOf } from "../../git/layout.ts";
import { lines } from "../../git/run.ts";
import type { ObjectStore } from "../../git/scratch.ts";
import { copyFile, objectFiles, releaseFlushed } from "../../git/transfer.ts";
import type { Names } from "./names.ts";

/** What a sandbox has been given of the user's repository. */
export interface Given {
  /** `none` is a shallow clone. */
  history: "none" | "trunk";
  /** Commits whose objects are all in the session's history folder, as far back as `shallow`. */
  tips: string[];
  shallow: string[];
  /** The refs as omh last wrote them. One that holds something else is the agent's. */
  names: Names;
  /** Set while the sandbox has its first commit alone, and the rest is being packed. */
  pending?: Names | undefined;
  /** For a stranger's code: it sees only what the remote has, and no filter or submodule is read for it. */
  isPublic?: boolean | undefined;
  isPartial?: boolean | undefined;
  /** For a migrated session, whose running container may lack the history folder. */
  getsCopies?: boolean | undefined;
}

const records = jsonStore<Given>(1, "soon");
const recordOf = (session: Session) => join(session.run, "history.json");

/** images/guest/history-git waits for as long as this file is there and keeps being touched. */
export const pendingMarker = (session: Session): string => historyOf(session, "pending");

export const findGiven = (session: Session): Given | undefined => records.read(recordOf(session));

export function readGiven(session: Session): Given {
  const given = findGiven(session);
  if (given) return given;
  throw new OmhError(
    "store_damaged",
    `${recordOf(session)} is gone, so omh cannot tell which commits ${session.id} was given`,
    {
      remedy: `Restore it from a backup, or copy the work out of ${session.worktree} yourself.`,
    },
  );
}

/** Lets the sandbox's git read all that the history folder now holds. */
function expose(session: Session, { getsCopies, isPartial }: Given): void {
  const objects = historyOf(session, "objects");
  // Git then takes the objects that these packs lack for ones that a remote has, and not for damage.
  const packs = isPartial ? listNames(join(objects, "pack")).filter((name) => name.endsWith(".pack")) : [];
  const marks = packs.map((name) => `pack/${name.replace(/pack$/, "promisor")}`);
  for (const mark of marks) writeFileSync(join(objects, mark), "");
  if (!getsCopies || !existsSync(session.sandboxRepo)) return;
  // Never a link, through which the sandbox could change the bytes for everybody.
  for (const path of [...objectFiles({ objects }), ...marks]) {
    if (kindAt(session.sandboxRepo, `objects/${path}`)) continue;
    placeUntrusted(session.sandboxRepo, `objects/${path}`, (draft) => copyFile(join(objects, path), draft));
  }
}

export function writeGiven(session: Session, given: Given): void {
  expose(session, given);
  if (`${given.shallow}` !== `${findGiven(session)?.shallow ?? []}`) {
    const hasRepository = existsSync(session.sandboxRepo);
    if (given.shallow.length === 0) {
      for (const folder of [historyOf(session), session.sandboxRepo]) removeFile(join(folder, "shallow"));
    } else {
      writeAtomic(historyOf(session, "shallow"), lines(given.shallow));
      if (hasRepository) writeUntrusted(session.sandboxRepo, "shallow", lines(given.shallow));
    }
  }
  records.write(recordOf(session), given);
}

/** Gives the sandbox the objects that omh wrote in these stores. */
export function giveObjects(session: Session, ...stores: ObjectStore[]): void {
  for (const store of stores) releaseFlushed(store, historyOf(session, "objects"));
  expose(session, readGiven(session));
}
