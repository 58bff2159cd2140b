import { isLive } from "../owner.ts";
import type { Scope } from "../scheduler/scope.ts";
import type { Store } from "./database.ts";

export interface DaemonRecord {
  owner: string;
  pid: number;
  started_at: number;
  scope: Scope;
  /** The flags that it was given, for a restart. */
  args: string[];
  /** The command that restarts it, where that is not omh's to do. */
  restart?: string | undefined;
  /** The installed service that started it. */
  service?: string | undefined;
}

export function runningDaemon(store: Store): DaemonRecord | undefined {
  const [record] = store.documents<DaemonRecord>("SELECT data FROM daemon");
  return record && isLive(record.owner) ? record : undefined;
}

export function saveDaemon(store: Store, record: DaemonRecord): void {
  store.run("INSERT OR REPLACE INTO daemon VALUES (1, ?)", JSON.stringify(record));
}
