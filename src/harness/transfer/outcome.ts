import { isOmhError } from "../../core/errors.ts";
import type { Repo } from "../../core/session.ts";
import { plural } from "../../core/text.ts";
import { CAPABILITIES } from "../../profile/capabilities.ts";
import type { Adapter } from "../adapter.ts";

export const KINDS = [...CAPABILITIES, "settings"] as const;
export type Kind = (typeof KINDS)[number];

/** What became of one entry. `present` means that omh has the same already. */
export interface Outcome {
  harness: string;
  kind: Kind;
  name: string;
  status: "added" | "present" | "skipped";
  /** Why it was skipped, or what about it needs the user's attention. */
  note?: string | undefined;
}

export type Result = Omit<Outcome, "harness" | "kind">;

/** One file or folder to import from. */
export interface Source {
  path: string;
  plugin?: { name: string; root: string };
}

export interface Importing {
  adapter: Adapter;
  dryRun: boolean;
  /** Stands in for the user's home folder. */
  home?: string | undefined;
  /** Where hooks go, instead of the catalogue. */
  repo?: Repo | undefined;
}

export const skipped = (name: string, note: string): Result => ({ name, status: "skipped", note });

/** One entry that cannot be read does not keep the others out. */
export async function orSkipped(name: string, work: () => Result[] | Promise<Result[]>): Promise<Result[]> {
  try {
    return await work();
  } catch (error) {
    if (isOmhError(error)) return [skipped(name, error.message)];
    throw error;
  }
}

/** Such as `1 rule, 3 skills`. */
export function tally(outcomes: Outcome[]): string {
  const added = outcomes.filter(({ status }) => status === "added");
  return KINDS.flatMap((kind) => {
    const count = added.filter((outcome) => outcome.kind === kind).length;
    return count > 0 ? plural(count, kind === "mcp" ? "MCP server" : kind.slice(0, -1)) : [];
  }).join(", ");
}

export function isPlainName(name: string): boolean {
  return /^[\p{L}\p{N}_][^/\\\p{Cc}]*$/u.test(name) && !name.includes("..");
}
