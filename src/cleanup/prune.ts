import { OmhError } from "../core/errors.ts";
import type { Reporter } from "../core/reporter.ts";
import { plural } from "../core/text.ts";
import { reasonOf } from "../engine/errors.ts";
import type { Finding } from "./finding.ts";
import { survey } from "./survey.ts";

export const UNSAFE = "--dangerously-include-unsafe";

export interface Pruned extends Omit<Finding, "remove" | "disposition"> {
  outcome: Exclude<Finding["disposition"], "removable"> | "removed" | "would remove" | "would not go";
}

export interface PruneOptions {
  unsafe: boolean;
  dryRun: boolean;
  /** The lines that show what is about to be lost. */
  list(findings: Finding[]): string[];
}

export interface Pruning {
  items: Pruned[];
  advice: string | undefined;
  /** Whether everything could be read, and all that was to go has gone. */
  isComplete: boolean;
}

/** What is in use is never removed. */
const isUnsafe = ({ disposition, remove }: Finding): boolean =>
  remove !== undefined && disposition !== "removable" && disposition !== "in use";

async function requireConsent(lost: Finding[], { list }: PruneOptions, reporter: Reporter): Promise<void> {
  if (lost.length === 0) return;
  reporter.warn(["these may hold the only copy of somebody's work:", ...list(lost)].join("\n"));
  const agreed = await reporter.confirm(`Remove ${plural(lost.length, "item")} for good?`);
  if (agreed) return;
  throw new OmhError(
    "needs_consent",
    agreed === undefined ? `${UNSAFE} needs a terminal to ask on` : "nothing was removed",
    {
      remedy: "Remove only what is safe: omh prune",
    },
  );
}

async function pruneOne(finding: Finding, { unsafe, dryRun }: PruneOptions): Promise<Pruned> {
  const { remove, disposition, ...item } = finding;
  if (disposition !== "removable" && !(unsafe && isUnsafe(finding))) return { ...item, outcome: disposition };
  if (dryRun) return { ...item, outcome: "would remove" };
  const failure = await remove?.().then(() => undefined, reasonOf);
  return failure ? { ...item, outcome: "would not go", reason: failure } : { ...item, outcome: "removed" };
}

/** Removes what nothing needs. One failure does not stop the rest. */
export async function prune(options: PruneOptions, reporter: Reporter): Promise<Pruning> {
  const findings = await reporter.progress("Measuring", survey);
  if (options.unsafe && !options.dryRun) await requireConsent(findings.filter(isUnsafe), options, reporter);
  const items: Pruned[] = [];
  for (const finding of findings) items.push(await pruneOne(finding, options));
  const has = (wanted: Pruned["outcome"]) => items.some(({ outcome }) => outcome === wanted);
  return {
    items,
    advice: has("holding work")
      ? `if a checkout has only moved, run omh s in its new place. To discard its work: omh prune ${UNSAFE}`
      : undefined,
    isComplete: !has("unreadable") && !has("would not go"),
  };
}
