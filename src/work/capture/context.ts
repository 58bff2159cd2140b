import { loginTokens } from "../../accounts/logins.ts";
import { ignored } from "../../core/debug.ts";
import type { Session } from "../../core/session.ts";
import { type GitConfig, readConfig } from "../../git/config.ts";
import type { Ledger } from "../../git/ledger.ts";
import { type Scratch, withScratch } from "../../git/scratch.ts";
import { loadSettings } from "../../profile/profile.ts";
import type { Settings } from "../../profile/settings-schema.ts";
import { type Secrets, secretsOf } from "../../secrets/secrets.ts";
import { withWorkLock } from "../../session/locks.ts";
import { currentLedger } from "../../session/migrate/current.ts";
import { readRecord } from "../../session/records.ts";
import { branchCommit, branchIsGone } from "../../workspace/branch.ts";

/** What every operation on a session's work starts from. */
export interface WorkContext {
  session: Session;
  scratch: Scratch;
  config: GitConfig;
  ledger: Ledger;
  /** The commit that the session's branch is at, in the user's repository. */
  branch: string;
  settings: Settings;
  secrets: Secrets;
}

export function settingsAndSecrets(session: Session): Pick<WorkContext, "session" | "settings" | "secrets"> {
  const settings = loadSettings(session.repo);
  const record = readRecord(session);
  // A login is renewed while the sandbox runs, so its tokens may be newer than the launch's record.
  const tokens = record && loginTokens(session.repo, record.harness, record.account);
  return { session, settings, secrets: secretsOf(session, settings.scan_ignore, tokens) };
}

export async function reading<T>(session: Session, work: (context: WorkContext) => Promise<T>): Promise<T> {
  const ledger = await currentLedger(session);
  const found = Promise.all([readConfig(session.repo), branchCommit(session)]);
  found.catch(ignored);
  const known = settingsAndSecrets(session);
  const [config, branch] = await found;
  if (!branch) throw branchIsGone(session, ledger.tip);
  return withScratch(session, (scratch) => work({ ...known, scratch, config, ledger, branch }));
}

export function changing<T>(session: Session, work: (context: WorkContext) => Promise<T>): Promise<T> {
  return withWorkLock(session, () => reading(session, work));
}
