import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { digest } from "../core/digest.ts";
import { messageOf, OmhError } from "../core/errors.ts";
import { writeAtomic } from "../core/files.ts";
import type { Session } from "../core/session.ts";
import { jsonStore } from "../core/store.ts";

/** Bytes that went into the sandbox and must not come out. */
export interface Source {
  /** A path in the checkout, or a variable's name. */
  name: string;
  kind: "file" | "variable";
  digest: string;
}

export type Held = Omit<Source, "digest"> & { bytes: Buffer };

/** All that a session was ever given. The sandbox cannot reach it. */
export interface Carried {
  sources: Source[];
  /** The files that are carried now, by path. */
  files: Record<string, { signature: string; digest: string }>;
  /** The `carry_in` that `tracked` was worked out for. */
  entries: string[];
  /** Entries, and files inside entries, that the session's commits hold. */
  tracked: string[];
  /** Every path that was ever carried. */
  paths: string[];
  /** Every other path that omh ever put in the worktree. */
  placed: string[];
}

const records = jsonStore<Carried>(1, "soon");
const recordOf = (session: Session) => join(session.run, "carried.json");
const bytesAt = (session: Session, name: string) => join(session.run, "carried", name);

export const nothingCarried = (): Carried => ({
  sources: [],
  files: {},
  entries: [],
  tracked: [],
  paths: [],
  placed: [],
});
export const writeCarried = (session: Session, carried: Carried): void =>
  records.write(recordOf(session), carried);

function cannotScan(session: Session, evidence: string): OmhError {
  return new OmhError(
    "store_damaged",
    `omh has lost its record of what it carried into ${session.id}, so it cannot scan for secrets`,
    {
      evidence,
      remedy: `Restore ${session.run} from a backup, or copy the work out of ${session.worktree} yourself.`,
    },
  );
}

export function readCarried(session: Session): Carried {
  const carried = records.read(recordOf(session));
  if (carried) return carried;
  throw cannotScan(session, `${recordOf(session)} is gone`);
}

export const digestOf = (bytes: Buffer): string => digest(bytes, 64);

/** Keeps the bytes for the scan, for as long as the session lasts. */
export function remember(
  session: Session,
  carried: Carried,
  source: Omit<Source, "digest">,
  bytes: Buffer,
): string {
  const found = digestOf(bytes);
  if (!existsSync(bytesAt(session, found))) writeAtomic(bytesAt(session, found), bytes, 0o600, "soon");
  const isKnown = carried.sources.some(({ name, digest }) => name === source.name && digest === found);
  if (!isKnown) carried.sources.push({ ...source, digest: found });
  return found;
}

export function recall(session: Session, source: Source): Buffer {
  try {
    const bytes = readFileSync(bytesAt(session, source.digest));
    if (digestOf(bytes) !== source.digest) throw new Error(`the recorded copy of ${source.name} is damaged`);
    return bytes;
  } catch (error) {
    throw cannotScan(session, messageOf(error));
  }
}
