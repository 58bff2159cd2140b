import { OmhError } from "../core/errors.ts";
import type { Session } from "../core/session.ts";
import { readRecord } from "./records.ts";

/** While a pod works on a copy of a session, the files and commits here are old, and are about to be replaced. */
export function requireHere(session: Session): void {
  const job = readRecord(session)?.away;
  if (!job) return;
  throw new OmhError("session_away", `${session.id}'s files are in a Kubernetes pod until ${job} ends`, {
    remedy: `Follow it: omh job watch ${job}\nOr stop it, which brings its work here: omh job cancel ${job}`,
  });
}
