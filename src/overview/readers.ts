import type { Session } from "../core/session.ts";
import { accountNames } from "../harness/accounts/store.ts";
import { adapterNames } from "../harness/names.ts";
import { readTraffic } from "../network/traffic.ts";
import { withDiff } from "../session/work/diff.ts";
import { listTurns, readLog } from "../session/work/log.ts";
import { findLosses } from "../session/work/losses.ts";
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
