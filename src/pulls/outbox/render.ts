import { userHome } from "../../core/context.ts";
import { short } from "../../git/refs.ts";
import { inert, inertLine, inertName, inertOutput } from "../../github/inert.ts";
import type { InlineComment } from "../../github/reviews.ts";
import { omhHome } from "../../home/layout.ts";
import { detailsOf } from "../../jobs/model/job.ts";
import { scrub } from "../../jobs/redact.ts";
import type { Result } from "../../jobs/result.ts";
import type { Job } from "../../jobs/types.ts";
import type { Watch } from "../watch.ts";

type Entry = Result["findings"][number];
export type Named = Pick<Watch, "slug" | "repo">;

// These limits add up to less than a comment holds.
const SUMMARY = 24_000;
const FINDINGS = 20_000;
const OTHER_LIST = 3000;
const MOST_INLINE = 50;

/** omh's own messages name places on this machine, which are nobody else's business. */
export function published({ slug, repo }: Named, text: string): string {
  const local = scrub(text).replaceAll(repo.root, slug).replaceAll(omhHome(), "~/.omh");
  return local.replaceAll(`${userHome()}/`, "~/");
}

export function attribution({ agent, runtime, template, id }: Job): string {
  const fields = { Agent: agent, Runtime: runtime, Template: template?.name, Job: id };
  return Object.entries(fields)
    .flatMap(([label, value]) => (value ? `> ${label}: ${inertName(value)}` : []))
    .join("\n");
}

/** A finding may be any object, so whatever is not its place is its text. */
function partsOf(entry: Entry): { path?: string; line?: number; text: string } {
  if (typeof entry === "string") return { text: entry };
  const { file, path = file, line, ...rest } = entry;
  const text = Object.entries(rest)
    .map(([key, value]) => (typeof value === "string" ? value : `${key} ${JSON.stringify(value)}`))
    .join(": ");
  return {
    path: typeof path === "string" ? path.replace(/^(\/work|\.)\//, "") : undefined,
    line: Number.parseInt(String(line), 10) || undefined,
    text,
  };
}

function list(title: string, entries: Entry[] = [], limit = OTHER_LIST): string[] {
  const items: string[] = [];
  let room = limit;
  for (const { path, line, text } of entries.map(partsOf)) {
    const item = `- ${path ? `${inertName(line ? `${path}:${line}` : path)} ` : ""}${inertLine(text)}`;
    room -= item.length + 1;
    if (room < 0) break;
    items.push(item);
  }
  if (items.length < entries.length) items.push(`- and ${entries.length - items.length} more`);
  return items.length > 0 ? [`**${title}**`, items.join("\n")] : [];
}

export function inlineComments({ result }: Job): InlineComment[] {
  return (result?.findings ?? [])
    .map(partsOf)
    .flatMap(({ path, line, text }) => (path && line && text.trim() ? { path, line, text } : []))
    .slice(0, MOST_INLINE)
    .map(({ text, ...place }) => ({ ...place, body: inert(text, 4000) }));
}

/** Only git's and GitHub's words are shown. A harness's raw output stays on this machine. */
function diagnostics(named: Named, job: Job): string[] {
  const { id } = job;
  const { fault, pause } = detailsOf(job);
  if (!fault || pause) return [];
  const again = `To run it again: \`/omh retry ${id}\``;
  // Such a fault only repeats the summary.
  if (fault.code.startsWith("agent_")) return [again];
  const evidence = fault.code === "delivery_failed" && fault.evidence;
  const remedy = fault.remedy?.replace(`To run it again: omh job retry ${id}`, "").trim();
  return [
    "**Diagnostics**",
    inertLine(published(named, fault.message)),
    ...(evidence ? [inertOutput(published(named, evidence), 2000)] : []),
    ...(remedy ? [inert(published(named, remedy), 1000)] : []),
    again,
  ];
}

export function resultComment(named: Named, job: Job): string {
  const { result, state, action, head, lead } = job;
  const decision = state === "succeeded" && result ? result.decision : state;
  const delegations = result?.delegations.map(
    ({ id, action, agent, ephemeral }) =>
      `${id}: ${action} by ${agent ?? `a throwaway ${ephemeral?.runtime}`}`,
  );
  const isFixable = action === "review" && decision === "changes_requested" && lead && !job.pull?.fork;
  return [
    attribution(job),
    `**Decision:** \`${decision}\`${action === "review" && head ? ` at ${short(head)}` : ""}`,
    ...(result ? ["**Summary**", inert(result.summary, SUMMARY)] : []),
    ...(result?.evidence === "static_only"
      ? ["_The agent read the code, but could not run its checks._"]
      : []),
    ...list("Findings", result?.findings, FINDINGS),
    ...list("Changes Made", result?.changes_made),
    ...list("Tests Run", result?.tests_run),
    ...list("Needs", result?.needs),
    ...list("Delegations", delegations),
    ...diagnostics(named, job),
    ...(isFixable ? [`This is for \`${lead}\` to fix. To start that: \`/omh ${lead} implement\``] : []),
  ].join("\n\n");
}

export function pullDescription(job: Job): string {
  return `${attribution(job)}\n\n${inert(job.result?.summary ?? "", SUMMARY)}`;
}
