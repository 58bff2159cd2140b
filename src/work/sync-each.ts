import { isOmhError, type OmhError } from "../core/errors.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Repo, Session } from "../core/session.ts";
import { type Synced, type SyncOptions, syncSession } from "./sync.ts";
import { fetcherFor } from "./sync-plan.ts";

export interface SyncedEach {
  sessions: Synced[];
  /** The ids of those that were not reached, or refused. */
  skipped: string[];
  /** It came after others had been synced, which the user must still be told of. */
  refusal: OmhError | undefined;
}

/** Fetches each base once, and stops at the first conflict or refusal. A session is read while the one before it is written. */
export async function syncEach(
  repo: Repo,
  wanted: Session[],
  options: SyncOptions,
  reporter: Reporter,
): Promise<SyncedEach> {
  const fetch = fetcherFor(repo, options.dryRun ?? false, reporter);
  const sessions: Synced[] = [];
  const failures: unknown[] = [];
  let writing: Promise<unknown> | undefined;
  for (const session of wanted) {
    if (failures.length > 0 || sessions.some(({ outcome }) => outcome === "conflicts")) break;
    const earlier = writing;
    await new Promise<void>((goOn) => {
      writing = syncSession(session, fetch, { ...options, onClean: goOn }, reporter)
        .finally(() => earlier)
        .then(
          (synced) => sessions.push(synced),
          (error) => failures.push(error),
        )
        .finally(goOn);
    });
    await earlier;
  }
  await writing;
  const [refusal] = failures;
  if (refusal !== undefined && (!isOmhError(refusal) || sessions.length === 0)) throw refusal;
  const synced = new Set(sessions.map(({ id }) => id));
  return { sessions, skipped: wanted.map(({ id }) => id).filter((id) => !synced.has(id)), refusal };
}
