import { ignored } from "../../core/debug.ts";

/** What a container was made from, kept on it as a label. */
export interface Stamp {
  /** By names that the user is told. Those in `IDENTITY` hold plain values; most others, digests. */
  facts: Record<string, string>;
  /** What the sandbox can reach. */
  grants: string[];
}

const STAMP_LABEL = "omh.stamp";
const FORMAT = 1;

export function stampLabels(stamp: Stamp): Record<string, string> {
  return { [STAMP_LABEL]: JSON.stringify({ format: FORMAT, ...stamp }) };
}

export function stampIn(labels: Record<string, string>): Stamp | undefined {
  try {
    const { format, facts, grants } = JSON.parse(labels[STAMP_LABEL] ?? "");
    return format === FORMAT ? { facts, grants } : undefined;
  } catch (error) {
    ignored(error);
    return undefined;
  }
}

export type StampComparison =
  | { action: "reuse" }
  /** `because` finishes a sentence about the sandbox. */
  | { action: "replace" | "rejoin"; because: string }
  | { action: "refuse"; because: string };

const IDENTITY = ["harness", "account", "sandbox_runtime"];

/** What to do with a container that exists, given whether a restart would end anything in it. */
export function compareStamps(found: Stamp | undefined, wanted: Stamp, inUse: boolean): StampComparison {
  if (!found)
    return { action: inUse ? "refuse" : "replace", because: "it has no stamp that this omh can read" };
  const names = new Set([...Object.keys(wanted.facts), ...Object.keys(found.facts)]);
  const changed = [...names].filter((name) => found.facts[name] !== wanted.facts[name]);
  const withdrawn = found.grants.filter((grant) => !wanted.grants.includes(grant));
  if (changed.length === 0 && withdrawn.length === 0) return { action: "reuse" };

  const identity = IDENTITY.find((name) => changed.includes(name));
  const serious = identity
    ? `its ${identity} changes from ${found.facts[identity] ?? "none"} to ${wanted.facts[identity] ?? "none"}`
    : withdrawn.length > 0 && `it must lose access to ${withdrawn.join(", ")}`;
  if (serious) return { action: inUse ? "refuse" : "replace", because: serious };
  return { action: inUse ? "rejoin" : "replace", because: `these changed: ${changed.join(", ")}` };
}
