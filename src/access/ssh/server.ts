import { existsSync } from "node:fs";
import { OmhError } from "../../core/errors.ts";
import { readText } from "../../core/files.ts";
import type { Reporter } from "../../core/reporter.ts";
import type { Session } from "../../core/session.ts";
import type { Exec } from "../../engine/exec.ts";
import { checkoutWithKey } from "../../home/checkouts.ts";
import { sessionsOf } from "../../home/sessions.ts";
import { call } from "../../sandbox/call.ts";
import { guestOf } from "../../sandbox/run.ts";
import { startSandbox } from "../../session/launch/launch.ts";
import { readRecord } from "../../session/records.ts";
import { ensureKeys } from "./keys.ts";

/** ssh runs its proxy in any folder, so the alias alone must lead to the session. */
export function sessionOfAlias(alias: string): Session {
  const key = /^omh-([a-z0-9-]+)-s\d{2,}$/.exec(alias)?.[1];
  const session = key && sessionsOf(checkoutWithKey(key)).find(({ container }) => container === alias);
  const record = session && readRecord(session);
  if (!session || !record) {
    throw new OmhError("not_found", `no session has the alias ${alias}`, {
      remedy: "In its checkout, print a session's alias: omh s attach",
    });
  }
  if (existsSync(session.repo.commonDir)) return session;
  throw new OmhError("not_found", `${alias} belongs to ${session.repo.root}, which is no longer there`, {
    remedy: "If you moved it, run this in its new place: omh s",
  });
}

/** An sshd for one connection, on the returned streams. A stopped sandbox is started. */
export async function serveSsh(session: Session, reporter: Reporter): Promise<Exec> {
  const [keys, sandbox] = await Promise.all([ensureKeys(session.repo), startSandbox(session, reporter)]);
  const env = {
    OMH_SSH_HOST_KEY: readText(keys.host) ?? "",
    OMH_SSH_USER_KEY: readText(`${keys.user}.pub`) ?? "",
  };
  return call(guestOf(sandbox), "serveSsh", {}, { env });
}
