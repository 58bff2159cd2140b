import { dateNow } from "../../core/context.ts";
import { bootId } from "../../core/processes.ts";
import type { Moment } from "../types.ts";
import type { Store } from "./database.ts";

/** A smaller change is taken for the time between reading the two clocks. */
const LEAST_STEP_MS = 1000;

interface Anchor {
  boot: string;
  /** The date at which the machine's monotonic clock read zero. It moves when the date is set. */
  origin: number;
  /** How far the date has been set back, less how far it has been set forward since. */
  behind: number;
}

/** How far the date is behind the steady clock. */
export function dateLagMs(store: Store): number {
  const boot = bootId();
  const read = () => {
    const [anchor] = store.all<Anchor>("SELECT boot, origin, behind FROM clock");
    const origin = dateNow() - Number(process.hrtime.bigint() / 1_000_000n);
    const setBack = anchor?.boot === boot ? anchor.origin - origin : undefined;
    const isCurrent = setBack !== undefined && Math.abs(setBack) < LEAST_STEP_MS;
    const behind = Math.max(0, (anchor?.behind ?? 0) + (isCurrent ? 0 : (setBack ?? 0)));
    return { origin, behind, isCurrent };
  };
  const known = read();
  if (known.isCurrent) return known.behind;
  return store.transaction(() => {
    const { origin, behind, isCurrent } = read();
    if (!isCurrent) store.run("INSERT OR REPLACE INTO clock VALUES (1, ?, ?, ?)", boot, origin, behind);
    return behind;
  });
}

/**
 * The clock for waits that are stored, which every process of the home shares. It is the date until that is set
 * back, and then keeps the monotonic clock's pace. It follows a date that jumps ahead, as after the machine has slept.
 */
export function steadyNow(store: Store): number {
  return momentOf(store).steady;
}

export function momentOf(store: Store): Moment {
  const lag = dateLagMs(store);
  const date = dateNow();
  return { date, steady: date + lag };
}
