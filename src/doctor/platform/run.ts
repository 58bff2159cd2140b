import { OmhError } from "../../core/errors.ts";
import { within } from "../../core/patience.ts";
import { attempt, type Check } from "../check.ts";

const ROW_PATIENCE_MS = 30_000;

/** Checks by the names of their rows, in the order in which they are shown. */
export type Probes = Record<string, () => Promise<Check>>;

export const seconds = (ms: number): string => `${(ms / 1000).toFixed(1)} s`;

/** A check that hangs has failed. Its commands end with its container. */
function runOne([name, probe]: [string, Probes[string]], patienceMs: number): Promise<Check[]> {
  const remedy = "If the machine is busy, run it again later.";
  const late = () => new OmhError("timed_out", `it did not finish in ${seconds(patienceMs)}`, { remedy });
  return attempt(name, () => within(patienceMs, probe(), late));
}

/** Never together, or on a slow machine they would use up each other's time. */
export async function runInTurn(probes: Probes, patienceMs = ROW_PATIENCE_MS): Promise<Check[]> {
  const rows: Check[] = [];
  for (const entry of Object.entries(probes)) rows.push(...(await runOne(entry, patienceMs)));
  return rows;
}
