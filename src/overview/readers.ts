import { accountNames } from "../accounts/store.ts";
import type { Session } from "../core/session.ts";
import { readTraffic } from "../gateway/traffic.ts";
import { adapterNames } from "../harness/names.ts";
import { withDiff } from "../work/diff.ts";
import { listTurns, readLog } from "../work/log.ts";
import { findLosses } from "../work/losses.ts";
import { readPatch } from "./patch.ts";

/** What the launcher reads on demand. */
export const readers = {
  patch: (session: Session) => withDiff(session, {}, readPatch),
  log: readLog,
  turns: listTurns,
  traffic: readTraffic,
  losses: findLosses,
  harnesses: adapterNames,
  accounts: accountNames,
};

export type Readers = typeof readers;
