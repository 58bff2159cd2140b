import { isoNow } from "../core/context.ts";
import { jsonStore } from "../core/store.ts";
import { inHome } from "../home/layout.ts";
import type { Capability } from "./capabilities.ts";

/** What one entry adds to every request. */
export interface EntryCost {
  capability: Capability;
  name: string;
  bytes: number;
  tokens: number;
}

export interface CostMeasurement {
  harness: string;
  /** The day, as YYYY-MM-DD. */
  on: string;
  entries: EntryCost[];
}

const store = jsonStore<{ measurements: CostMeasurement[] }>(1);

/** The last `omh doctor --cost` of each harness. */
export function readCosts(): CostMeasurement[] {
  return store.read(inHome.costs())?.measurements ?? [];
}

export function recordCosts(harness: string, entries: EntryCost[]): void {
  const others = readCosts().filter((measurement) => measurement.harness !== harness);
  const on = isoNow().slice(0, 10);
  store.write(inHome.costs(), { measurements: [...others, { harness, on, entries }] });
}
