import { isTree, type Tree } from "../core/tree.ts";
import type { Adapter } from "./adapter.ts";

/** `variables` without those that would turn the harness away from its profile. */
export function withoutReserved<T>(
  adapter: Adapter | undefined,
  variables: Record<string, T>,
): Record<string, T> {
  return Object.fromEntries(
    Object.entries(variables).filter(([name]) => !Object.hasOwn(adapter?.reserved ?? {}, name)),
  );
}

/** A harness's own settings can set variables too. */
export const variablesIn = (own: Tree | undefined): Tree => (isTree(own?.env) ? own.env : {});

/** One line that names what `source` sets in vain. */
export function reservedNotices(adapter: Adapter | undefined, source: string, variables: object): string[] {
  const names = Object.keys(adapter?.reserved ?? {}).filter((name) => name in variables);
  if (names.length === 0) return [];
  return [
    `left out ${names.join(", ")} of ${source}, which could turn ${adapter?.name} away from your profile`,
  ];
}

/** What images/guest/harness reads: one variable a line, with its value if it has one. */
export function renderReserved({ reserved }: Adapter): string {
  return Object.entries(reserved)
    .map(([name, value]) => `${name} ${value}\n`)
    .join("");
}
