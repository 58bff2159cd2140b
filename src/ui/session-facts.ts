import { dollars } from "../core/money.ts";
import { plural, some } from "../core/text.ts";
import type { Tokens } from "../harness/report.ts";
import type { Entry } from "../overview/entry.ts";
import type { Usage } from "../overview/usage.ts";
import { ago, compact } from "./words.ts";

type Known = Pick<
  Entry,
  "agent" | "usage" | "checks" | "blocked" | "masked" | "overlaps" | "account" | "fault"
>;

export function tokenCounts(tokens: Usage["tokens"]): string {
  const all = Object.values(tokens);
  const sum = (...kinds: (keyof Tokens)[]) =>
    compact(all.flatMap((one) => kinds.map((kind) => one[kind])).reduce((total, count) => total + count, 0));
  return all.length === 0 ? "unknown" : `${sum("input", "cacheRead", "cacheWrite")} in, ${sum("output")} out`;
}

function spending({ cost, tokens, reason }: Usage): string {
  const models = Object.keys(tokens);
  if (models.length === 0) return `unknown: ${reason ?? "no tokens are recorded yet"}`;
  const named = models.filter(Boolean).join(", ") || "a model that is not named";
  return `${dollars(cost)}: ${tokenCounts(tokens)} with ${named}`;
}

function checkResult(checks: Known["checks"]): string {
  if (!checks) return "not run yet";
  return `${checks.passed ? "passed" : `${checks.failed} failed`}, ${ago(Date.parse(checks.at))} ago`;
}

/** Labels and their text, which may be the agent's, and so is not safe to print as it is. */
export function sessionFacts(known: Known): string[][] {
  const { agent, usage, checks, blocked, masked = [], overlaps, account, fault } = known;
  const hooks = Object.entries(agent?.hooks ?? {}).map(
    ([name, { fired, failed }]) => `${name} ${fired}${failed > 0 ? ` (${failed} failed)` : ""}`,
  );
  const facts: [string, string | undefined][] = [
    ["problem", fault],
    ["blocked", blocked.length > 0 ? some(blocked) : undefined],
    ["masked", masked.length > 0 ? some(masked) : undefined],
    ...overlaps.map(({ with: other, files }): [string, string] => [
      "overlap",
      `${other} also changes ${files.length > 1 ? `${plural(files.length, "file")}: ` : ""}${some(files)}`,
    ]),
    ["cost", usage && spending(usage)],
    ["turns", agent && `${agent.turns}`],
    ["checks", checkResult(checks)],
    ["account", account],
    ["hooks", hooks.sort().join(", ") || undefined],
  ];
  return facts.flatMap(([label, text]) => (text === undefined ? [] : [[label, text]]));
}
