import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Session } from "../../core/session.ts";

/** Where an update is written down while it is made. Every launch looks for it, and loads no more than this to do so. */
export const journalOf = (session: Session): string => join(session.run, "update.json");

export const hasUnfinishedUpdate = (session: Session): boolean => existsSync(journalOf(session));
