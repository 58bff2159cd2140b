import { jsonStore } from "../../core/store.ts";
import { complain } from "./complain.ts";
import type { TrafficRow } from "./grant.ts";
import type { Endpoint } from "./hosts.ts";

export const trafficStore = jsonStore<{ rows: TrafficRow[] }>(1);

/** For each verdict, so that a flood of refusals cannot push out what got through. */
const MAX_ROWS = 200;
const SAVE_AFTER_MS = 250;

const keyOf = ({ host, port, verdict, why }: Omit<TrafficRow, "count" | "last">) =>
  `${host} ${port} ${verdict} ${why}`;

/** A session's requests, counted by host. It holds no path, header or body. */
export class Traffic {
  /** The least recent first. */
  private readonly rows = new Map<string, TrafficRow>();
  private timer: NodeJS.Timeout | undefined;
  private savedAt = 0;

  constructor(private readonly path: string) {
    for (const row of this.attempt(() => trafficStore.read(path))?.rows ?? []) this.rows.set(keyOf(row), row);
  }

  record(endpoint: Endpoint, verdict: TrafficRow["verdict"], why: string): void {
    const row = { ...endpoint, verdict, why: why.slice(0, 200) };
    const count = (this.rows.get(keyOf(row))?.count ?? 0) + 1;
    this.rows.delete(keyOf(row));
    this.rows.set(keyOf(row), { ...row, count, last: new Date().toISOString() });
    const alike = count > 1 ? [] : [...this.rows].filter(([, other]) => other.verdict === verdict);
    for (const [key] of alike.slice(0, -MAX_ROWS)) this.rows.delete(key);
    // Whoever is refused a new host may fail at once, and omh then names that host. A flood goes the slow way.
    if (verdict === "blocked" && count === 1 && alike.length < MAX_ROWS) this.save();
    else this.timer ??= setTimeout(() => this.save(), Math.max(0, this.savedAt + SAVE_AFTER_MS - Date.now()));
  }

  close(): void {
    clearTimeout(this.timer);
  }

  private save(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.savedAt = Date.now();
    this.attempt(() => trafficStore.write(this.path, { rows: [...this.rows.values()] }));
  }

  /** A full disk must not take the network down with it. */
  private attempt<T>(work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      complain(error);
      return undefined;
    }
  }
}
