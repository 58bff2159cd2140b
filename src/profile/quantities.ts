import { totalmem } from "node:os";

export const DURATION = /^(?:off|(?:[1-9]\d{0,5}[smhd])+)$/;
export const SIZE = /^(\d{1,9}(?:\.\d+)?) ?([mMgGtT])(?:i?[bB])?$/;

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** A time that matches `DURATION`. Undefined for `off` and `0`. */
export function durationMs(time: string): number | undefined {
  const terms = [...time.matchAll(/(\d+)(\D)/g)];
  return (
    terms.reduce((sum, [, count, unit = ""]) => sum + Number(count) * (UNIT_MS[unit] ?? 0), 0) || undefined
  );
}

/** A size that matches `SIZE`, in binary units as Docker counts them. */
export function parseBytes(size: string): number {
  const [, count, unit = ""] = SIZE.exec(size) ?? [];
  return Math.round(Number(count) * 1024 ** ("mgt".indexOf(unit.toLowerCase()) + 2));
}

/** Leaves the machine a quarter. Rounded, because the total moves a little from one boot to the next. */
export function defaultMemoryBytes(machineBytes = totalmem()): number {
  const step = 256 * 1024 ** 2;
  return Math.max(1, Math.round((machineBytes * 0.75) / step)) * step;
}
