import { dateNow } from "../core/context.ts";
import { plural } from "../core/text.ts";
import type { Work } from "../work/state.ts";

const UNITS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["m", 60_000],
] as const;

export function span(ms: number): string {
  const [unit, size] = UNITS.find(([, length]) => ms >= length) ?? ["s", 1000];
  return `${Math.max(0, Math.floor(ms / size))}${unit}`;
}

export const age = (at: number): string => span(dateNow() - at);

/** To the minute, so that a screen that shows it need not be drawn every second. */
export const ago = (at: number): string => age(at).replace(/\d+s/, "<1m");

export function compact(count: number): string {
  if (count < 10_000) return `${count}`;
  return count < 999_500 ? `${Math.round(count / 1000)}k` : `${(count / 1e6).toFixed(1)}M`;
}

/** The work that is not on a session's branch yet. Empty if there is none. */
export function unkept({ pending, uncommitted, conflicts, operation }: Work): string {
  if (conflicts.length > 0)
    return `${plural(conflicts.length, "conflict")}${operation ? ` in a ${operation}` : ""}`;
  return [
    ...(operation ? [`unfinished ${operation}`] : []),
    ...(pending > 0 ? [`${plural(pending, "commit")} to keep`] : []),
    ...(uncommitted > 0 ? [`${plural(uncommitted, "file")} uncommitted`] : []),
  ].join(", ");
}
