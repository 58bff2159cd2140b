import { join } from "node:path";
import { isoNow } from "../core/context.ts";
import type { Session } from "../core/session.ts";
import { jsonStore } from "../core/store.ts";

export interface LastChecks {
  passed: boolean;
  /** The command that failed. */
  failed?: string;
  at: string;
}

const results = jsonStore<LastChecks>(1);
const fileOf = (session: Session) => join(session.run, "checks.json");

export const lastChecks = (session: Session): LastChecks | undefined => results.read(fileOf(session));

export function recordChecks(session: Session, result: Omit<LastChecks, "at">): void {
  results.write(fileOf(session), { ...result, at: isoNow() });
}
