import { isOmhError, type OmhError } from "../../core/errors.ts";
import type { Reporter } from "../../core/reporter.ts";
import type { Repo, Session } from "../../core/session.ts";
import { fetchTarget } from "../../git/sync-target.ts";
import { type Synced, syncSession } from "./sync.ts";

export interface SyncedEach {
  sessions: Synced[];
  /** The ids of those that were not reached, or refused. */
  skipped: string[];
  /** It came after others had been synced, which the user must still be told of. */
  refusal: OmhError | undefined;
}

/** Fetches once, and stops at the first conflict or refusal. */
export async function syncEach(
  repo: Repo,
  wanted: Session[],
  { base, down, dryRun }: { base: string | undefined; down: true | undefined; dryRun: boolean },
  reporter: Reporter,
): Promise<SyncedEach> {
  const target = await fetchTarget(repo, base, dryRun, reporter);
  const sessions: Synced[] = [];
  let refusal: OmhError | undefined;
  for (const session of wanted) {
    try {
      sessions.push(await syncSession(session, target, { down, dryRun }, reporter));
    } catch (error) {
      if (!isOmhError(error) || sessions.length === 0) throw error;
      refusal = error;
    }
    if (refusal || sessions.at(-1)?.outcome === "conflicts") break;
  }
  return { sessions, skipped: wanted.slice(sessions.length).map(({ id }) => id), refusal };
}
